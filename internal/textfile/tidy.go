package textfile

import (
	"bufio"
	"bytes"
	"io"
)

const (
	escape        = 0x1b
	byteOrderMark = "\ufeff"
	noBreakSpace  = "\u00a0"
	longestColour = 64
	// mostDropped ends a stream of nothing but marks, which no limit on its text would.
	mostDropped = 1 << 20
)

// A tidier works on whole blocks, so that clean text costs three quick searches and no copy.
type tidier struct {
	in   io.Reader
	kind Kind
	// held is the start of a mark, whose end is yet to be read.
	held []byte
}

func (k Kind) tidied(r io.Reader) io.Reader {
	// The buffer is for callers whose own has no room for what is held.
	return struct{ io.Reader }{bufio.NewReader(&tidier{in: r, kind: k})}
}

func (t *tidier) Read(p []byte) (int, error) {
	for dropped := 0; dropped < mostDropped; {
		held := copy(p, t.held)
		n, err := t.in.Read(p[held:])
		text, unfinished := tidy(p[:held+n], err == nil)
		if t.held = append(t.held[:0], unfinished...); len(text) > 0 || n == 0 || err != nil {
			return len(text), err
		}
		dropped += n
	}
	return 0, t.kind.notText()
}

// Tidy does to a text what [Kind.Decode] does to a file. It is for one that was escaped there.
func Tidy(text string) string {
	tidied, _ := tidy([]byte(text), false)
	return string(tidied)
}

// tidy works in place. If more is to come, it leaves a mark that is cut short for later.
func tidy(block []byte, more bool) (text, unfinished []byte) {
	if bytes.IndexByte(block, escape) < 0 && bytes.IndexByte(block, noBreakSpace[0]) < 0 && bytes.IndexByte(block, byteOrderMark[0]) < 0 {
		return block, nil
	}
	text = block[:0]
	for i := 0; i < len(block); i++ {
		c, length, isCut := block[i], 0, false
		switch c {
		case escape:
			length, isCut = matchColour(block[i:])
		case noBreakSpace[0]:
			length, isCut = match(block[i:], noBreakSpace)
		case byteOrderMark[0]:
			length, isCut = match(block[i:], byteOrderMark)
		}
		switch {
		case isCut && more:
			return text, block[i:]
		case length == 0:
			text = append(text, c)
		case c == noBreakSpace[0]:
			text = append(text, ' ')
		}
		i += max(0, length-1)
	}
	return text, nil
}

func match(text []byte, mark string) (length int, isCut bool) {
	if bytes.HasPrefix(text, []byte(mark)) {
		return len(mark), false
	}
	return 0, bytes.HasPrefix([]byte(mark), text)
}

// matchColour also takes the line erasure that grep adds to a colour.
func matchColour(text []byte) (length int, isCut bool) {
	if length, isCut = match(text, "\x1b["); length == 0 {
		return 0, isCut
	}
	for ; length < min(len(text), longestColour); length++ {
		if c := text[length]; c == 'm' || c == 'K' {
			return length + 1, false
		} else if c < '0' || c > ';' {
			return 0, false
		}
	}
	return 0, length < longestColour
}
