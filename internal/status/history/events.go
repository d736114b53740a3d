package history

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
)

// NewEvent returns one of gpud's own, which has happened once.
func NewEvent(kind api.EventKind, card api.Card, when time.Time, message string) api.Event {
	when = when.UTC()
	return api.Event{Kind: kind, Card: card, Count: 1, FirstSeen: api.Some(when), LastSeen: api.Some(when), Message: message}
}

// ByTheDaemon stands in the place of a user's name for a scheduled test.
const ByTheDaemon = "the daemon"

// RunEvent is one GPU's part in a run.
func RunEvent(report api.Report, g api.GPUReport, user string) api.Event {
	test := string(report.Kind)
	if report.Kind == api.RunSelftest {
		test = string(report.Level) + " test"
	}
	message := fmt.Sprintf("%s: %s by %s, seed %d", g.Verdict, test, cmp.Or(user, ByTheDaemon), report.Seed)
	if g.Detail != "" {
		message += ": " + g.Detail
	}
	e := NewEvent(api.EventSelftest, identity.CardOf(g.Identity), time.Now(), message)
	e.Verdict = g.Verdict
	e.User = user
	return e
}

// FindingEvents lists what was raised and cleared. It counts on the rules to keep each finding in its place, and to add at the end.
func FindingEvents(before, after []api.Finding, now time.Time) (events []api.Event) {
	for i, f := range after {
		if f.Severity == api.SeverityInfo && health.IsNumbered(f.Code) {
			continue // the Xid's own event says as much
		}
		add := func(kind api.EventKind, message string) *api.Event {
			e := NewEvent(kind, f.Card, now, message)
			e.Code = f.Code
			e.Component = f.Component
			e.Finding = &f
			events = append(events, e)
			return &events[len(events)-1]
		}
		isNew := i >= len(before)
		if isNew || before[i].Severity != f.Severity || before[i].Action != f.Action {
			add(api.EventFindingRaised, fmt.Sprintf("%s: %s. %s", f.Severity, f.Summary, f.Advice))
		}
		if how := f.Cleared; how != nil && (isNew || before[i].Cleared == nil) {
			message := fmt.Sprintf("%s: cleared by %s", f.Summary, how.By)
			if how.User != "" {
				message += " of " + how.User
			}
			if how.Note != "" {
				message += ": " + how.Note
			}
			e := add(api.EventFindingCleared, message)
			e.User, e.Note = how.User, how.Note
		}
	}
	return events
}
