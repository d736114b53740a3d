package textfile

import (
	"bytes"

	"golang.org/x/text/transform"
)

const (
	escape        = 0x1b
	byteOrderMark = "\ufeff"
	noBreakSpace  = "\u00a0"
	longestColour = 64
	// maxDropped ends a stream of nothing but colour codes, which no limit on its text would.
	maxDropped = 1 << 20
)

// Clean drops colour codes and the BOMs of joined files, and makes no-break spaces plain.
// It is for text that was escaped in its file, where [Decode] could not see those.
func Clean(text string) string {
	cleaned, _, _ := transform.String(&cleaner{}, text) // only a stream can be endless
	return cleaned
}

// A cleaner is the [transform.Transformer] behind [Clean].
type cleaner struct {
	// dropped counts the bytes since the last one that was kept. Past maxDropped, endless is the error.
	dropped int
	endless error
}

func (c *cleaner) Reset() {
	c.dropped = 0
}

func (c *cleaner) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && isClean(src) {
		c.dropped = 0
		return copy(dst, src), len(src), nil
	}
	for read < len(src) {
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		first := src[read]
		length, isCut := matchUnwanted(src[read:])
		switch {
		case isCut && !atEOF:
			return written, read, transform.ErrShortSrc
		case length == 0:
			dst[written] = first
			written++
			c.dropped = 0
		case first == noBreakSpace[0]:
			dst[written] = ' '
			written++
			c.dropped = 0
		case c.dropped > maxDropped && c.endless != nil:
			return written, read, c.endless
		default:
			c.dropped += length
		}
		read += max(1, length)
	}
	return written, read, nil
}

// isClean lets most text through at the cost of three quick searches.
func isClean(text []byte) bool {
	return bytes.IndexByte(text, escape) < 0 && bytes.IndexByte(text, noBreakSpace[0]) < 0 && bytes.IndexByte(text, byteOrderMark[0]) < 0
}

// matchUnwanted gives the length of the colour code, BOM or no-break space that text
// starts with. isCut is set if text ends too soon to tell.
func matchUnwanted(text []byte) (length int, isCut bool) {
	switch text[0] {
	case escape:
		return matchColour(text)
	case noBreakSpace[0]:
		return match(text, noBreakSpace)
	case byteOrderMark[0]:
		return match(text, byteOrderMark)
	}
	return 0, false
}

func match(text []byte, prefix string) (length int, isCut bool) {
	if bytes.HasPrefix(text, []byte(prefix)) {
		return len(prefix), false
	}
	return 0, bytes.HasPrefix([]byte(prefix), text)
}

// matchColour also takes the line erasure that grep adds to a colour.
func matchColour(text []byte) (length int, isCut bool) {
	length, isCut = match(text, "\x1b[")
	if length == 0 {
		return 0, isCut
	}
	for ; length < min(len(text), longestColour); length++ {
		c := text[length]
		if c == 'm' || c == 'K' {
			return length + 1, false
		}
		if c < '0' || c > ';' {
			return 0, false
		}
	}
	return 0, length < longestColour
}
