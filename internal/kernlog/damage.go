package kernlog

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

// These notice a log that was reordered or wrapped on its way here. Neither can be undone for sure.

// checkOrder notes the first line that is older than its machine's last. An uptime that falls
// is a reboot if the date has gone on by as much as the new uptime. Otherwise it cannot be told from disorder.
func (s *scan) checkOrder(m *hostLog, p prefix) {
	const slack, year = 2 * time.Second, 366 * 24 * time.Hour
	now, hasTime := p.wallClock()
	isTimed := hasTime && m.hasTime
	elapsed := now.Sub(m.latest)
	if now.Year() == 0 && elapsed < -year/2 {
		elapsed += year // a log without years seems to go back almost a whole one in January
	}
	fell := p.uptime.Valid && m.uptime.Valid && m.uptime.Value-p.uptime.Value > slack.Seconds()
	switch {
	case fell && isTimed && elapsed > 0 && (elapsed+slack).Seconds() >= p.uptime.Value:
		m.reboot(s.event(p))
	case fell, isTimed && elapsed < -slack:
		s.OutOfOrder = cmp.Or(s.OutOfOrder, s.Lines+1)
	}
	if hasTime {
		m.latest = now
		m.hasTime = true
	}
	m.uptime = cmp.Or(p.uptime, m.uptime)
}

// wallClock is good only for comparing lines, since the zone or the year may be unknown.
func (p prefix) wallClock() (_ time.Time, ok bool) {
	if p.time.Valid || len(p.stamp) < len(time.Stamp) {
		return p.time.Value, p.time.Valid
	}
	for _, layout := range []string{time.Stamp, time.ANSIC, "Mon 2006-01-02 15:04:05 MST"} {
		if t, err := time.Parse(layout, p.stamp); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// seconds is the line's time on whichever clock it has.
func (p prefix) seconds() api.Optional[float64] {
	if p.uptime.Valid {
		return p.uptime
	}
	if t, ok := p.wallClock(); ok {
		return api.Some(float64(t.Unix()))
	}
	if uptime, err := strconv.ParseFloat(p.stamp, 64); err == nil && p.stamp[0] != '+' { // as dmesg -J has it
		return api.Some(uptime)
	}
	return api.Optional[float64]{}
}

// checkWrapping looks at the line after one of the driver's that had a time and was long enough to be wrapped.
func (s *scan) checkWrapping(line string) {
	isOther := strings.ContainsAny(line, "$#") // a shell's prompt
	for _, start := range []string{" ", "\t", "```", "--", "___", driverTag} {
		isOther = isOther || strings.HasPrefix(line, start)
	}
	if p := parsePrefix(line); !isOther && (p.stamp == "" || line[0] == '[' && !p.isKernels) {
		s.Wrapped = cmp.Or(s.Wrapped, s.Lines+1)
	}
}

// isBrokenXid recognises either half of an Xid's line that was broken before its address.
func isBrokenXid(text string) bool {
	const opening = driverTag + "Xid ("
	if strings.HasPrefix(text, driverTag) {
		return len(text) > len(driverTag) && len(text) < len(opening) && strings.HasPrefix(opening, text)
	}
	before, _, found := strings.Cut(text, "Xid (")
	return found && strings.HasSuffix(driverTag, strings.TrimLeft(before, " "))
}

// lacksItsEnd reports whether an Xid's line stops before all that decides its meaning.
func lacksItsEnd(e *api.Event) bool {
	last := e.Message[len(e.Message)-1]
	switch xid := e.Xid.Value; {
	case last >= '0' && last <= '9' && e.PCIPrefix.Valid && !strings.Contains(e.Message, ","):
		return true // the 7 may be all that is left of 79
	case IsNVLinkXid(xid):
		return !e.Fatal.Valid
	default:
		return xid == XidRecoveryAction && !e.RecoveryAction.Valid
	}
}
