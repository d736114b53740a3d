// Package when reads times as people type them.
package when

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Span is what was typed, as exactly as it was typed: "03:12" is a minute, and "yesterday" a day.
// An age is an instant, whose End is its Start.
type Span struct {
	Start, End time.Time
	// IsDay is set for a date with no time.
	IsDay bool
	// isClock is set for a time with no date.
	isClock bool
}

// Parse reads an age, a date, a time of day, or the last two together. A time is in now's zone unless
// it names another. What leaves out the day or the year is the latest such time that is not after now.
func Parse(text string, now time.Time) (span Span, ok bool) {
	text = strings.TrimSpace(text)
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return toTheSecond(t), true
	}
	if t, ok := parseAge(strings.ToLower(text), now); ok {
		return Span{Start: t, End: t}, true
	}
	if digits, isUnix := strings.CutPrefix(text, "@"); isUnix {
		seconds, err := strconv.ParseUint(digits, 10, 36)
		return toTheSecond(time.Unix(int64(seconds), 0)), err == nil
	}
	return parseCalendar(text, now)
}

// ParseEnd is [Parse] for the end of a range. A time of day that would fall before the start is the next day's.
func ParseEnd(text string, start, now time.Time) (span Span, ok bool) {
	span, ok = Parse(text, now)
	if ok && span.isClock && !span.End.After(start) {
		return Parse(text, now.AddDate(0, 0, 1))
	}
	return span, ok
}

func toTheSecond(t time.Time) Span {
	if t.Nanosecond() != 0 {
		return Span{Start: t, End: t}
	}
	return Span{Start: t, End: t.Add(time.Second)}
}

// parseAge counts whole days by the calendar, so that "1d" is this time yesterday even when the clocks have changed.
func parseAge(text string, now time.Time) (time.Time, bool) {
	if text == "now" {
		return now, true
	}
	text = strings.TrimPrefix(strings.TrimSuffix(strings.ReplaceAll(text, " ", ""), "ago"), "-")
	if age, err := time.ParseDuration(text); err == nil {
		return now.Add(-age), age >= 0
	}
	term := regexp.MustCompile(`^(\d+(?:\.\d+)?)(?:(w)(?:eeks?)?|(d)(?:ays?)?|(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?)`)
	const day, mostDays = 24 * 60 * 60, math.MaxUint16
	var days, seconds float64
	for first := true; first || text != ""; first = false {
		match := term.FindStringSubmatch(text)
		if match == nil {
			return time.Time{}, false
		}
		text = text[len(match[0]):]
		number, _ := strconv.ParseFloat(match[1], 64) // one that is too large is infinite
		switch strings.Join(match[2:], "") {
		case "w":
			days += 7 * number
		case "d":
			days += number
		case "h":
			seconds += 3600 * number
		case "m":
			seconds += 60 * number
		default:
			seconds += number
		}
	}
	if days+seconds/day > mostDays {
		return time.Time{}, false
	}
	whole, part := math.Modf(days)
	if whole > 0 {
		now = now.AddDate(0, 0, -int(whole))
	}
	return now.Add(-time.Duration((seconds + part*day) * float64(time.Second))), true
}
