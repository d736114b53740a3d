package render

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
)

// PrintableJSON is [JSON] for a value that holds users' text. It also escapes what
// JSON allows as it is but a terminal obeys, such as U+009B.
func PrintableJSON(w io.Writer, value any) error {
	var plain strings.Builder
	if err := JSON(&plain, value); err != nil {
		return err
	}
	return writeEscaped(w, plain.String())
}

func writeEscaped(w io.Writer, encoded string) error {
	var escaped strings.Builder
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
