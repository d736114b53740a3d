package textfile

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzJSONSplitter: an object ends where encoding/json says, wherever the text is cut in two.
func FuzzJSONSplitter(f *testing.F) {
	for _, seed := range []string{`{}{}`, `{"a":"}\"{\\"} x`, `{"a":[{"b":{}},1]},`, "{\n \"\\\\\": \"\\u007d\"\n}\n}"} {
		for cut := range len(seed) {
			f.Add([]byte(seed), uint(cut))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte, cut uint) {
		var object json.RawMessage
		if !bytes.HasPrefix(text, []byte("{")) || json.NewDecoder(bytes.NewReader(text)).Decode(&object) != nil {
			return
		}
		var splitter JSONSplitter
		first, ended := splitter.Scan(text[:cut%uint(len(object))])
		if ended {
			t.Fatalf("it ended at byte %d of %s", first, object)
		}
		if second, ended := splitter.Scan(text[first:]); !ended || first+second != len(object) {
			t.Fatalf("ended is %v after %d bytes of %s", ended, first+second, object)
		}
	})
}
