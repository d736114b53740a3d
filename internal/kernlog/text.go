package kernlog

import (
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

const digits = "0123456789"

func consistsOf(text, allowed string) bool {
	return text != "" && strings.TrimLeft(text, allowed) == ""
}

// cutNumber reads the decimal number that text starts with.
func cutNumber(text string) (number api.Optional[int], rest string) {
	end := 0
	for end < len(text) && text[end] >= '0' && text[end] <= '9' {
		end++
	}
	if end == 0 || end > 9 {
		return number, text
	}
	value, _ := strconv.Atoi(text[:end])
	return api.Some(value), text[end:]
}

func numberAfter(text, label string) api.Optional[int] {
	_, rest, _ := strings.Cut(text, label)
	number, _ := cutNumber(rest)
	return number
}

func cutWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return word, strings.TrimLeft(rest, " ")
}

// copyOf shares no memory with text, and is at most so long.
func copyOf(text string, most int) string {
	return strings.Clone(text[:min(len(text), most)])
}

// afterLast returns what follows the last separator, or all of text if it has none.
func afterLast(text, separator string) string {
	if i := strings.LastIndex(text, separator); i >= 0 {
		return text[i+len(separator):]
	}
	return text
}

// unescape undoes the \xNN of /dev/kmsg.
func unescape(text string) string {
	var b strings.Builder
	for {
		i := strings.Index(text, `\x`)
		if i < 0 || i+4 > len(text) {
			break
		}
		if code, err := strconv.ParseUint(text[i+2:i+4], 16, 8); err == nil {
			b.WriteString(text[:i])
			b.WriteByte(byte(code))
			text = text[i+4:]
		} else {
			b.WriteString(text[:i+2])
			text = text[i+2:]
		}
	}
	if b.Len() == 0 {
		return text
	}
	return b.String() + text
}
