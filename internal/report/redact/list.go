package redact

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/format"
)

const (
	// A name of this length is removed even from within a word.
	distinctiveBytes = 6
	longestBytes     = 255
)

// A list finds any number of names in one pass over a text, in either case.
type list struct {
	// isName is false for a sentence of gpud's own, in which nothing is looked for.
	isName map[string]bool
	// lengths has those of the entries that start with each two bytes, in order.
	lengths map[string][]int
}

// add passes over a name that says nothing of anyone, and that other text is full of.
func (l *list) add(name string) {
	name = strings.TrimSpace(name)
	isSmallNumber := len(name) < distinctiveBytes && strings.Trim(name, "0123456789") == ""
	isCommon := slices.Contains([]string{Mark, "root", "gpu", "gpud", "node", "sm", "xid", "default", "main", "gpud selftest", "gpud burn"}, lower(name))
	if !isSmallNumber && !isCommon {
		l.put(name, true)
		l.put(format.Printable(name), true)
	}
}

func (l *list) exempt(sentence string) {
	if _, known := l.isName[lower(sentence)]; !known {
		l.put(sentence, false)
	}
}

func (l *list) put(text string, isName bool) {
	if len(text) < 2 || len(text) > longestBytes {
		return
	}
	if l.isName == nil {
		l.isName = map[string]bool{Mark: false}
		l.lengths = map[string][]int{Mark[:2]: {len(Mark)}}
	}
	text = lower(text)
	l.isName[text] = isName
	if at, found := slices.BinarySearch(l.lengths[text[:2]], len(text)); !found {
		l.lengths[text[:2]] = slices.Insert(l.lengths[text[:2]], at, len(text))
	}
}

func (l *list) removeFrom(text string) string {
	var out strings.Builder
	for folded, i := lower(text), 0; i < len(text); {
		length, isName := l.match(folded, i)
		if isName {
			out.WriteString(Mark)
		} else {
			out.WriteString(text[i : i+length])
		}
		i += length
	}
	return out.String()
}

// match returns the longest entry at a place in the text, or else the one byte there.
func (l *list) match(text string, start int) (length int, isName bool) {
	for _, n := range slices.Backward(l.lengths[text[start:min(start+2, len(text))]]) {
		if end := start + n; end <= len(text) && (n >= distinctiveBytes || !isInWord(text, start) && !isInWord(text, end)) {
			if isName, found := l.isName[text[start:end]]; found {
				return n, isName
			}
		}
	}
	return 1, false
}

// isInWord reports whether there is a letter or a digit on both sides of a place in the text.
func isInWord(text string, i int) bool {
	return i > 0 && i < len(text) && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i])
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// lower changes only ASCII, so that every byte stays in its place.
func lower(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
