package kernlog

import (
	"cmp"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

// These notice a log that was reordered or wrapped on its way here. Neither can be undone for sure.

// checkOrder notes the first line that is older than its machine's last.
func (s *scan) checkOrder(m *hostLog, p prefix) {
	// A log without years seems to go back almost a whole one in January.
	const slack, halfYear = 2 * time.Second, 183 * 24 * time.Hour
	now, ok := p.wallClock()
	if !ok {
		return
	}
	if back := m.latest.Sub(now); m.hasTime && back > slack && (now.Year() != 0 || back < halfYear) {
		s.OutOfOrder = cmp.Or(s.OutOfOrder, s.Lines+1)
	}
	m.latest, m.hasTime = now, true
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

// checkWrapping looks at the line after one of the driver's that had a time and was long enough to be wrapped.
func (s *scan) checkWrapping(line string) {
	isOther := strings.ContainsAny(line, "$#") // a shell's prompt
	for _, start := range []string{" ", "\t", "```", "--", "___", driverTag} {
		isOther = isOther || strings.HasPrefix(line, start)
	}
	if !isOther && parsePrefix(line).stamp == "" {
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
	case xid >= 144 && xid <= 150:
		return !e.Fatal.Valid
	default:
		return xid == 154 && !e.RecoveryAction.Valid
	}
}
