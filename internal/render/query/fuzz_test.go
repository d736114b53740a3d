package query

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("index,Name,,memory.free", "csv,NoHeader")
	f.Add("memory.fre", "xml")
	f.Fuzz(func(t *testing.T, fields, options string) {
		names := strings.Split(fields, ",")
		q, err := Parse(names)
		format, formatErr := ParseFormat(strings.Split(options, ","))
		for _, err := range []error{err, formatErr} {
			if err != nil && (len(err.Error()) > 1500 || strings.ContainsAny(err.Error(), "\n\x1b")) {
				t.Fatalf("the message is %q", err)
			}
		}
		if err != nil || formatErr != nil {
			return
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		if !slices.EqualFunc(q, names, func(f Field, name string) bool { return f.answersTo(name) }) {
			t.Fatalf("%q gave %s", fields, q.CSV(nil, Format{}))
		}
		if hasHeader := q.CSV(nil, format) != ""; hasHeader == strings.Contains(strings.ToLower(options), "noheader") {
			t.Fatalf("%q gave %+v", options, format)
		}
	})
}
