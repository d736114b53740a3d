// Package textfile reads a user's file as plain UTF-8, and finds the JSON objects in it.
// Every command that takes a file reads it through here, and names the file in any error.
package textfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferBytes = 64 << 10
	// headBytes is how much of a file has to look like text.
	headBytes = 1024
)

// ErrCutShort is for a file that ends before it should.
var ErrCutShort = errors.New("it is cut short. Copy it again")

// Decode unpacks one layer of gzip or bzip2, and reads UTF-8, or UTF-16 that has a BOM. It
// cleans the text as [Clean] does, and its memory does not grow with the file. wanted ends
// the error for any other file, as in "Give the output of dmesg".
func Decode(file io.Reader, wanted string) (io.Reader, error) {
	notText := fmt.Errorf("it is not text in UTF-8, or in UTF-16 with a BOM, nor such text in one layer of gzip or bzip2. Unpack or convert it first. %s", wanted)
	unpacked, err := unpack(file)
	if errors.Is(err, gzip.ErrHeader) {
		return nil, notText
	} else if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := text.Peek(headBytes)
	if len(head) == 0 && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !isText(head) {
		return nil, notText
	}
	return filler{transform.NewReader(text, &cleaner{endless: notText})}, nil
}

// A filler fills each buffer. Given 4 KiB at a time, a scanner would search a long line again and again.
type filler struct{ in io.Reader }

func (f filler) Read(buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = f.in.Read(buffer[filled:])
		filled += n
	}
	return filled, err
}

// ReadAll decodes a whole file, and stops as soon as its text is over a limit of whole MiB.
func ReadAll(file io.Reader, limit int, wanted string) ([]byte, error) {
	var text []byte
	decoded, err := Decode(file, wanted)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrCutShort
	case len(text) > limit:
		return nil, fmt.Errorf("it is over %d MiB. %s", limit>>20, wanted)
	}
	return text, err
}

func unpack(file io.Reader) (io.Reader, error) {
	const gzipMagic, bzip2Magic = "\x1f\x8b", "BZh"
	in := bufio.NewReaderSize(file, bufferBytes)
	magic, err := in.Peek(len(bzip2Magic))
	switch {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		return gzip.NewReader(in)
	case string(magic) == bzip2Magic:
		return bzip2.NewReader(in), nil
	case errors.Is(err, io.EOF): // a terminal would wait for another Ctrl-D
		return bytes.NewReader(magic), nil
	}
	return in, err
}

// isText allows a few bytes that are no text: a process's name may hold any, and a crash
// leaves a run of NULs in a log. In packed data, or UTF-16 with no BOM, half are such.
func isText(head []byte) bool {
	odd := 0
	for i := 0; i < len(head); {
		r, size := utf8.DecodeRune(head[i:])
		isControl := r > 0 && r < '\a' || r > '\r' && r < ' ' && r != escape
		startsNULs := r == 0 && (i == 0 || head[i-1] != 0)
		if isControl || startsNULs || r == utf8.RuneError && size == 1 {
			odd++
		}
		if odd > 2+i/16 {
			return false
		}
		i += size
	}
	return true
}

// CheckQuotes explains text that does not parse, if it has curly quotes.
func CheckQuotes(text []byte) error {
	if bytes.ContainsAny(text, "“”„‘’") {
		return errors.New("it has curly quotes, as a chat or a word processor makes them. Make them straight, or copy the file itself")
	}
	return nil
}
