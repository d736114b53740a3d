package metrics

import (
	"maps"
	"time"

	"github.com/gpud/gpud/api"
)

// cardLimit bounds a ledger, whatever cards a log or a report names.
const cardLimit = 256

// A Ledger holds what has happened to each card: its Xids and its self-tests. The zero
// value is empty. It never changes: each method returns another.
type Ledger struct {
	xids  map[cardKey]xidTally
	sxids int
	tests map[api.UUID]testTally
}

// Restore returns the latest results and times that a history holds, with every count at 0.
// A history drops its oldest entries, and Prometheus would take a count that came back
// lower for a reset followed by that many new events.
func Restore(events []api.Event, reports []api.Report, now time.Time) (l Ledger) {
	l = l.withXids(events, 0)
	for _, report := range reports {
		l = l.withTests(report, now, 0)
	}
	return l
}

// WithEvents counts the Xids and SXids among events.
func (l Ledger) WithEvents(events []api.Event) Ledger {
	return l.withXids(events, 1)
}

// WithReport takes in a self-test or a burn whose parts are under their cards' UUIDs.
func (l Ledger) WithReport(report api.Report, now time.Time) Ledger {
	return l.withTests(report, now, 1)
}

// copyOf is maps.Clone, but never returns nil.
func copyOf[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

func hasRoom[K comparable, V any](m map[K]V, key K, limit int) bool {
	_, known := m[key]
	return known || len(m) < limit
}
