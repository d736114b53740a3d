package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
)

// JSON writes one object. It also escapes what JSON allows as it is but a terminal obeys, such as U+009B.
func JSON(w io.Writer, value any) error {
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return writeEscaped(w, plain.String())
}

// JSONLine is [JSON] for a stream, with one object a line.
func JSONLine(w io.Writer, value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeEscaped(w, string(line)+"\n")
}

func writeEscaped(w io.Writer, encoded string) error {
	var escaped strings.Builder
	escaped.Grow(len(encoded))
	for _, r := range encoded {
		if r == '\n' || unicode.IsPrint(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, escaped.String())
	return err
}
