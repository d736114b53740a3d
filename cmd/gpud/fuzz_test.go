package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"
)

func FuzzSince(f *testing.F) {
	for _, seed := range []string{"30m", "2 h ago", "-7d", "65535d", "2026-03-01", "2026-03-01 14:30", "2026-03-01T14:30:00+02:00"} {
		f.Add(seed)
	}
	since := func(text string) (time.Time, error) {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.String("since", "", "")
		_ = flags.Set("since", text)
		return sinceOf(cli.NewContext(nil, flags, nil))
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := since(text)
		if err != nil {
			return
		}
		if isDate := strings.Count(text, "-") >= 2; !isDate && got.After(time.Now()) {
			t.Errorf("the age %q gave %v", text, got)
		}
		if again, err := since(got.Format(time.RFC3339Nano)); got.Year() > 1970 && (err != nil || !again.Equal(got)) {
			t.Errorf("%q gave %v, and that %v (%v)", text, got, again, err)
		}
	})
}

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
