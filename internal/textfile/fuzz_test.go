package textfile

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// FuzzDecode holds each saved form of a text against a regular expression's reading of it.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "a\u00a0b\ufeff🔥\r\n", "\x1b[01;31m\x1b[KXid\x1b[m\x1b[2J\x1b[", "\xc2\xef\xbb", "\x1b\x1b[m[m", "\x1f\x8b\x08", "BZh91AY&SY"} {
		f.Add(seed)
	}
	unwanted := regexp.MustCompile("\ufeff|\x1b\\[[0-9:;]{0,61}[mK]")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ReadAll(strings.NewReader(text), 1<<20, ""); err == nil && len(got) > 1<<20 {
			t.Fatalf("%d bytes passed the limit", len(got))
		}
		text = "plain text " + text
		if !isText([]byte(text[:min(len(text), headBytes)])) || len(text) > 1<<16 {
			return
		}
		var packed bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, _ = zip.Write([]byte(text))
		_ = zip.Close()
		forms := map[string][]byte{"plain": []byte(text), "gzip": packed.Bytes()}
		if utf8.ValidString(text) {
			forms["UTF-16LE"], _ = binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
			forms["UTF-16BE"], _ = binary.Append(nil, binary.BigEndian, utf16.Encode([]rune("\ufeff"+text)))
		}
		want := unwanted.ReplaceAllString(strings.ReplaceAll(text, "\u00a0", " "), "")
		for name, form := range forms {
			if got, err := ReadAll(bytes.NewReader(form), 1<<20, ""); string(got) != want || err != nil {
				t.Fatalf("%s: got %q (%v), want %q", name, got, err, want)
			}
		}
		if got, err := io.ReadAll(transform.NewReader(iotest.OneByteReader(strings.NewReader(text)), &cleaner{})); string(got) != want || err != nil {
			t.Fatalf("a byte at a time: got %q (%v), want %q", got, err, want)
		}
		if got := Clean(text); got != want {
			t.Fatalf("Clean gave %q, want %q", got, want)
		}
	})
}
