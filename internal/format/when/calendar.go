package when

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// parseCalendar reads [DAY] [TIME [ZONE]].
func parseCalendar(text string, now time.Time) (Span, bool) {
	const clockPattern = `\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?)? ?[ap]m\b|\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?`
	text = strings.Join(strings.Fields(text), " ")
	match := regexp.MustCompile(`(?i)^(?:(.*?\d)T|(.*?),? (?:at )?)??(` + clockPattern + `) ?(\S*)$`).FindStringSubmatch(text)
	if match == nil {
		return parseWholeDay(text, now)
	}
	day, zoneName := match[1]+match[2], match[4]
	if _, isDay := parseDay(zoneName, now); isDay && day == "" { // as in "03:12 yesterday"
		day, zoneName = zoneName, ""
	}
	sinceMidnight, length, isClock := parseClock(match[3])
	zone, isZone := parseZone(zoneName, now)
	if !isClock || !isZone {
		return Span{}, false
	}
	now = now.In(zone)
	dates, isDay := parseDay(day, now)
	if day == "" {
		dates = []time.Time{dateOf(now), dateOf(now).AddDate(0, 0, -1)}
	} else if !isDay {
		return Span{}, false
	}
	var start time.Time
	for _, date := range dates {
		instants := instantsOf(date.Add(sinceMidnight), zone)
		start = instants[0]
		if last := instants[len(instants)-1]; day == "" && !last.After(now) {
			start = last
		}
		if !start.After(now) {
			break
		}
	}
	return Span{Start: start, End: start.Add(length), isClock: day == ""}, true
}

func parseWholeDay(text string, now time.Time) (Span, bool) {
	dates, ok := parseDay(text, now)
	if !ok {
		return Span{}, false
	}
	zone := now.Location()
	return Span{Start: instantsOf(dates[0], zone)[0], End: instantsOf(dates[0].AddDate(0, 0, 1), zone)[0], IsDay: true}, true
}

// dateOf gives midnight in UTC, where every day has 24 hours.
func dateOf(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// parseDay lists the dates that the text may mean, the latest first.
func parseDay(text string, now time.Time) (dates []time.Time, ok bool) {
	text = strings.ToLower(text)
	today := dateOf(now)
	switch text {
	case "today":
		return []time.Time{today}, true
	case "yesterday":
		return []time.Time{today.AddDate(0, 0, -1)}, true
	}
	for back := range 7 {
		date := today.AddDate(0, 0, -back)
		if name := strings.ToLower(date.Weekday().String()); text == name || text == name[:3] {
			return []time.Time{date, date.AddDate(0, 0, -7)}, true
		}
	}
	for _, layout := range []string{"2006-1-2", "2006/1/2", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006"} {
		if date, err := time.Parse(layout, strings.Replace(text, ", ", " ", 1)); err == nil {
			return []time.Time{date}, true
		}
	}
	for _, layout := range []string{"Jan 2", "January 2", "2 Jan", "2 January"} {
		if typed, err := time.Parse(layout, text); err == nil {
			return anniversaries(typed, today), true
		}
	}
	return nil, false
}

// anniversaries lists the last two dates, up to today, that have the month and the day of typed.
func anniversaries(typed, today time.Time) (dates []time.Time) {
	for year := today.Year(); len(dates) < 2; year-- {
		if date := time.Date(year, typed.Month(), typed.Day(), 0, 0, 0, 0, time.UTC); date.Day() == typed.Day() && !date.After(today) {
			dates = append(dates, date)
		}
	}
	return dates
}

// parseClock also gives the length of the last unit that was typed, a minute at most.
func parseClock(text string) (sinceMidnight, length time.Duration, ok bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm"} {
		t, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		length = time.Minute
		if strings.Contains(layout, ":05") {
			length = toTheSecond(t).End.Sub(t)
		}
		return t.Sub(dateOf(t)), length, true
	}
	return 0, 0, false
}

// parseZone takes an abbreviation only if it is UTC or the local zone's: "CST" and "IST" each name several zones.
func parseZone(name string, now time.Time) (*time.Location, bool) {
	switch strings.ToUpper(name) {
	case "":
		return now.Location(), true
	case "Z", "UTC", "GMT":
		return time.UTC, true
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, name); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), true
		}
	}
	for months := range 12 {
		if local, offset := now.AddDate(0, -months, 0).Zone(); strings.EqualFold(local, name) {
			return time.FixedZone(local, offset), true
		}
	}
	if !strings.Contains(name, "/") {
		return nil, false
	}
	zone, err := time.LoadLocation(name)
	return zone, err == nil
}

// instantsOf lists when a zone's clocks show what wall shows in UTC: twice in the hour that they repeat.
// A time that they skip is read as if they had not yet changed.
func instantsOf(wall time.Time, zone *time.Location) (instants []time.Time) {
	var skipped time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset && !slices.ContainsFunc(instants, t.Equal) {
			instants = append(instants, t)
		}
		skipped = cmp.Or(skipped, t)
	}
	if instants == nil {
		return []time.Time{skipped}
	}
	return instants
}
