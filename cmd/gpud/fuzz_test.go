package main

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzXidNumber(f *testing.F) {
	for _, seed := range []string{"79", "Xid 31", "xid_48", "SXid=20034", "kern.log", "dis 3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, ok := explainNumber(text, nil)
		if !ok {
			return
		}
		var number int
		_, _ = fmt.Sscanf(text[strings.IndexAny(text, "0123456789"):], "%d", &number)
		if !strings.Contains(x.Summary, fmt.Sprint("Xid ", number)) || strings.ContainsAny(text, "./") {
			t.Errorf("%q gave %+v", text, x)
		}
	})
}
