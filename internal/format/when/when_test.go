package when

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func at(t testing.TB, zone, text string) time.Time {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	instant, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return instant.In(location)
}

func TestParse(t *testing.T) {
	const berlin, newYork = "Europe/Berlin", "America/New_York"
	for _, group := range []struct {
		zone, now string
		want      map[string]string
	}{
		{berlin, "2026-03-04T09:30:20+01:00", map[string]string{ // a Wednesday
			"03:12": "2026-03-04T03:12:00+01:00", "3:12:45": "2026-03-04T03:12:45+01:00", "09:30": "2026-03-04T09:30:00+01:00",
			"09:31": "2026-03-03T09:31:00+01:00", "3pm": "2026-03-03T15:00:00+01:00", "12:05 AM": "2026-03-04T00:05:00+01:00",
			"Yesterday  03:12": "2026-03-03T03:12:00+01:00", "yesterday at 3:12pm": "2026-03-03T15:12:00+01:00", "03:12 yesterday": "2026-03-03T03:12:00+01:00",
			"today": "2026-03-04T00:00:00+01:00", "today 23:00": "2026-03-04T23:00:00+01:00", "now": "2026-03-04T09:30:20+01:00",
			"mon 03:12": "2026-03-02T03:12:00+01:00", "Wednesday 10:00": "2026-02-25T10:00:00+01:00", "sat": "2026-02-28T00:00:00+01:00",
			"Mar  1 03:12:05": "2026-03-01T03:12:05+01:00", "Dec 31": "2025-12-31T00:00:00+01:00", "29 Feb": "2024-02-29T00:00:00+01:00",
			"March 1, 2026, 14:30": "2026-03-01T14:30:00+01:00", "2026/3/1": "2026-03-01T00:00:00+01:00",
			"2026-03-01": "2026-03-01T00:00:00+01:00", "2026-03-01 14:30": "2026-03-01T14:30:00+01:00", "2026-03-01T14:30": "2026-03-01T14:30:00+01:00",
			"2026-03-01T14:30:05": "2026-03-01T14:30:05+01:00", "2026-03-01 4:30:05,25": "2026-03-01T04:30:05.25+01:00",
			"2026-03-01T14:30:00-08:00": "2026-03-01T22:30:00Z", "2026-03-01T14:30Z": "2026-03-01T14:30:00Z", "2026-03-01 14:30 +0530": "2026-03-01T09:00:00Z",
			"2026-03-01 14:30-08:00": "2026-03-01T22:30:00Z", "03:12 UTC": "2026-03-04T03:12:00Z", "09:00 utc": "2026-03-03T09:00:00Z",
			"23:00 America/Los_Angeles": "2026-03-04T07:00:00Z", "@1772366400": "2026-03-01T12:00:00Z",
			"2h": "2026-03-04T07:30:20+01:00", "2 h ago": "2026-03-04T07:30:20+01:00", "-1.5h": "2026-03-04T08:00:20+01:00", "0": "2026-03-04T09:30:20+01:00",
			"7d": "2026-02-25T09:30:20+01:00", "1d 2h": "2026-03-03T07:30:20+01:00", "1.5d": "2026-03-02T21:30:20+01:00",
			"10 minutes ago": "2026-03-04T09:20:20+01:00", "1 week": "2026-02-25T09:30:20+01:00", "500ms": "2026-03-04T09:30:19.5+01:00",
		}},
		{berlin, "2026-01-01T00:10:00+01:00", map[string]string{
			"23:50": "2025-12-31T23:50:00+01:00", "00:05": "2026-01-01T00:05:00+01:00", "yesterday 23:50 UTC": "2025-12-30T23:50:00Z",
		}},
		// The clocks skipped from 02:00 to 03:00.
		{berlin, "2026-03-29T12:00:00+02:00", map[string]string{
			"01:30": "2026-03-29T01:30:00+01:00", "02:30": "2026-03-29T03:30:00+02:00", "13:00": "2026-03-28T13:00:00+01:00",
			"1d": "2026-03-28T12:00:00+01:00", "24h": "2026-03-28T11:00:00+01:00",
		}},
		{newYork, "2026-03-08T12:00:00-04:00", map[string]string{"02:30": "2026-03-08T03:30:00-04:00"}},
		{"America/Santiago", "2026-09-06T12:00:00-03:00", map[string]string{"today": "2026-09-06T01:00:00-03:00"}},
		// They went back from 02:00 to 01:00.
		{newYork, "2026-11-01T01:20:00-05:00", map[string]string{
			"01:10": "2026-11-01T01:10:00-05:00", "01:40": "2026-11-01T01:40:00-04:00", "today 01:10": "2026-11-01T01:10:00-04:00",
			"01:10 EDT": "2026-11-01T01:10:00-04:00", "2026-11-01 01:10 EST": "2026-11-01T01:10:00-05:00", "10 min": "2026-11-01T01:10:00-05:00",
		}},
	} {
		now := at(t, group.zone, group.now)
		for text, want := range group.want {
			if got, ok := Parse(text, now); !ok || !got.Start.Equal(at(t, group.zone, want)) {
				t.Errorf("at %v, %q is %v (%v), want %s", now, text, got.Start, ok, want)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	now := at(t, "Europe/Berlin", "2026-03-04T09:30:20+01:00")
	for _, text := range []string{
		"", "ago", "lately", "5", "0312", "24:00", "3:60", "13pm", "2026-02-30", "03/04/2026", "--2h", "65536d", "1e9h", "2 months",
		"03:12 PST", "03:12 Mars/Olympus", "03:12 ../../etc/passwd", "tomorrow 03:12", "yesterday 03:12 today", "@-1", "@",
	} {
		if got, ok := Parse(text, now); ok {
			t.Errorf("%q is %v", text, got.Start)
		}
	}
}

func TestParseEnd(t *testing.T) {
	now := at(t, "Europe/Berlin", "2026-03-30T12:00:00+02:00")
	for _, c := range [][3]string{
		{"09:00", "17:00", "2026-03-30T17:01:00+02:00"},
		{"23:00", "01:00:30", "2026-03-30T01:00:31+02:00"},
		{"09:00", "09:00", "2026-03-30T09:01:00+02:00"},
		{"7d", "yesterday", "2026-03-30T00:00:00+02:00"}, // a day of 23 hours
		{"1h", "2h", "2026-03-30T10:00:00+02:00"},
	} {
		start, _ := Parse(c[0], now)
		if got, ok := ParseEnd(c[1], start.Start, now); !ok || !got.End.Equal(at(t, "UTC", c[2])) {
			t.Errorf("from %s until %s ends at %v (%v), want %s", c[0], c[1], got.End, ok, c[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"30m", "2 h ago", "-7d", "65535d", "03:12", "yesterday 3pm UTC", "Feb 29", "2026-03-01 14:30", "2026-03-01T14:30:00+02:00"} {
		f.Add(seed)
	}
	now := at(f, "America/New_York", "2026-11-01T01:20:00-05:00")
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := Parse(text, now)
		if !ok {
			return
		}
		if got.End.Before(got.Start) || got.End.Sub(got.Start) > 25*time.Hour {
			t.Errorf("%q lasts from %v to %v", text, got.Start, got.End)
		}
		isAge := !got.IsDay && got.End.Equal(got.Start) && !strings.Contains(text, ":")
		if (isAge || got.isClock) && got.Start.After(now) || got.isClock && now.Sub(got.Start) > 25*time.Hour {
			t.Errorf("%q gave %v", text, got.Start)
		}
		again, ok := Parse(got.Start.UTC().Format(time.RFC3339Nano), now)
		if year := got.Start.Year(); year > 0 && year < 9999 && (!ok || !again.Start.Equal(got.Start)) {
			t.Errorf("%q gave %v, and that %v", text, got.Start, again.Start)
		}
	})
}
