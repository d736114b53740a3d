// Package textfile turns a file, as people really save it, into plain UTF-8.
// Every command that takes a file reads it through here.
package textfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

// headBytes is how much of a file decides what it is.
const headBytes = 1024

// Kind is a kind of file. It words the next step for one that cannot be read.
type Kind struct {
	// Wanted is a sentence without its full stop, as in "Give the output of dmesg".
	Wanted string
	// Pipe follows a command that unpacks the file, as in "| gpud explain".
	Pipe string
}

var otherFormats = [...]struct{ magic, name, command string }{
	{"\xfd7zXZ", "xz", "xzcat FILE"},
	{"\x28\xb5\x2f\xfd", "zstd", "zstdcat FILE"},
	{"\x04\x22\x4d\x18", "lz4", "lz4cat FILE"},
	{"7z\xbc\xaf", "7z", "7z x -so FILE"},
	{"PK\x03\x04", "zip", "unzip -p FILE"},
	{"LPKSHHRH", "binary journal", "journalctl --file FILE"},
}

// Decode unpacks gzip and bzip2, and reads UTF-8 or UTF-16. It drops byte-order marks
// and colour codes, and makes no-break spaces plain. Its memory does not grow with the file.
func (k Kind) Decode(r io.Reader) (io.Reader, error) {
	const mostLayers = 4
	for range mostLayers {
		in := bufio.NewReaderSize(&ending{in: r}, headBytes)
		head, err := in.Peek(headBytes)
		if r = in; len(head) == 0 && !errors.Is(err, io.EOF) {
			return nil, err
		}
		starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
		for _, f := range otherFormats {
			if starts(f.magic) {
				return nil, fmt.Errorf("it is in the %s format. Run: %s %s", f.name, f.command, k.Pipe)
			}
		}
		switch {
		case starts("\x1f\x8b"):
			if r, err = gzip.NewReader(bufio.NewReaderSize(r, 64<<10)); errors.Is(err, gzip.ErrHeader) {
				return nil, k.notText()
			} else if err != nil {
				return nil, err
			}
		case starts("BZh") && bytes.HasPrefix(head[min(4, len(head)):], []byte("1AY&")):
			r = bzip2.NewReader(r)
		case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
			return nil, k.notText()
		case starts("\xff\xfe"), isWide(head, 0):
			return k.tidied(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Reader(r)), nil
		case starts("\xfe\xff"), isWide(head, 1):
			return k.tidied(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Reader(r)), nil
		case starts("\x7fELF"), starts("\x89PNG"), starts("\xff\xd8\xff"), starts("%PDF"), isBinary(head):
			return nil, k.notText()
		default:
			return k.tidied(r), nil
		}
	}
	return nil, fmt.Errorf("it is compressed %d times or more. Unpack it first", mostLayers)
}

// ErrCutShort is for a file that ends before it should.
var ErrCutShort = errors.New("it is cut short. Copy it again")

// ReadAll decodes a whole file, and stops as soon as its text is over a limit of whole MiB.
func (k Kind) ReadAll(r io.Reader, limit int) (text []byte, err error) {
	if r, err = k.Decode(r); err == nil {
		text, err = io.ReadAll(io.LimitReader(r, int64(limit)+1))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrCutShort
	case len(text) > limit:
		return nil, fmt.Errorf("it is over %d MiB. %s", limit>>20, k.Wanted)
	}
	return text, err
}

func (k Kind) notText() error {
	return fmt.Errorf("it is not text in UTF-8 or UTF-16. %s", k.Wanted)
}

// isWide recognises UTF-16 without a byte-order mark, by four units whose low byte is at the given offset.
func isWide(head []byte, low int) bool {
	for unit := range 4 {
		if len(head) < 8 || head[2*unit+low] == 0 || head[2*unit+1-low] != 0 {
			return false
		}
	}
	return true
}

// isBinary counts the control characters that text has no use for. One packed byte in ten is one.
// NULs do not count, since a crash leaves them in a log.
func isBinary(head []byte) bool {
	odd := 0
	for _, c := range head {
		if c > 0 && c < '\a' || c > '\r' && c < ' ' && c != escape {
			odd++
		}
	}
	return odd > max(4, len(head)/32)
}

// ending repeats a reader's first error, so that a terminal needs only one Ctrl-D.
type ending struct {
	in  io.Reader
	err error
}

func (e *ending) Read(p []byte) (n int, _ error) {
	if e.err == nil {
		n, e.err = e.in.Read(p)
	}
	return n, e.err
}

// Slip names what a chat or a word processor did to text that does not parse. It is empty if nothing shows.
func Slip(text []byte) string {
	if bytes.ContainsAny(text, "“”„‘’") {
		return "it has curly quotes, as a chat or a word processor makes them. Make them straight, or copy the file itself"
	}
	return ""
}
