package health

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

func (s *Snapshot) justBooted() bool {
	return s.wasBooting(s.Time)
}

// wasBooting reports whether a time lies in the first minutes of this boot.
func (s *Snapshot) wasBooting(t time.Time) bool {
	return s.Uptime > 0 && timeBetween(t, s.Time.Add(-s.Uptime)) < host.StartupGrace
}

// isSettling reports whether links and the fabric may still be coming up.
func (e *evaluator) isSettling() bool {
	return e.justBooted() || timeBetween(e.Time, e.state.Restarted) < host.StartupGrace
}

// settledAt is when the links and the fabric have had their time to come up, after a boot or a reset.
func (e *evaluator) settledAt() time.Time {
	start := e.state.Restarted
	if e.Uptime > 0 {
		start = later(start, e.Time.Add(-e.Uptime))
	}
	return start.Add(host.StartupGrace)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// isWithin is true if either time is unknown.
func isWithin(earlier, later api.Optional[time.Time], span time.Duration) bool {
	return !earlier.Valid || !later.Valid || later.Value.Sub(earlier.Value) <= span
}

// timeBetween is the time between two moments. One that was saved may lie ahead, if the clock has since been set back.
func timeBetween(a, b time.Time) time.Duration {
	return a.Sub(b).Abs()
}

// stamp is a time as a finding shows it.
func stamp(t time.Time) api.Optional[time.Time] {
	return api.Some(t.UTC())
}
