package format

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzPrintable(f *testing.F) {
	f.Add("a'\x1b[2J\u009b\u202e\xff\n🔥")
	f.Fuzz(func(t *testing.T, text string) {
		got := Printable(text)
		if strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) || Printable(got) != got || len(got) < len(text) || len(got) > 4*len(text) {
			t.Errorf("%q gave %q", text, got)
		}
	})
}
