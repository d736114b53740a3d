package daemon

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

func newEvent(kind api.EventKind, card api.Card, when time.Time, message string) api.Event {
	when = when.UTC()
	return api.Event{Kind: kind, Card: card, Count: 1, FirstSeen: api.Some(when), LastSeen: api.Some(when), Message: message}
}

// byTheDaemon stands in the place of a user's name for a scheduled test.
const byTheDaemon = "the daemon"

func selftestEvent(report api.Report, g api.GPUReport, user string) api.Event {
	test := string(report.Kind)
	if report.Kind == api.RunSelftest {
		test = string(report.Level) + " test"
	}
	message := fmt.Sprintf("%s: %s by %s, seed %d", g.Verdict, test, cmp.Or(user, byTheDaemon), report.Seed)
	if g.Detail != "" {
		message += ": " + g.Detail
	}
	e := newEvent(api.EventSelftest, identity.CardOf(g.Identity), time.Now(), message)
	e.Verdict = g.Verdict
	e.User = user
	return e
}

// findingEvents counts on the rules to keep each finding in its place, and to add at the end.
func findingEvents(before, after []api.Finding, now time.Time) (events []api.Event) {
	for i, f := range after {
		if f.Severity == api.SeverityInfo && strings.Contains(f.Code, "xid_") {
			continue // the Xid's own event says as much
		}
		add := func(kind api.EventKind, message string) *api.Event {
			e := newEvent(kind, f.Card, now, message)
			e.Code = f.Code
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

// compareVerdicts takes what was never judged to have been healthy. The node's verdict is
// under the empty UUID. A start is no change, or each restart would tell of two.
func compareVerdicts(before map[api.UUID]api.Verdict, h api.Health) (after map[api.UUID]api.Verdict, changes []api.VerdictChange) {
	compare := func(uuid api.UUID, o api.Outcome) {
		was, known := before[uuid]
		if !known {
			was = api.Healthy
		}
		if o.Verdict != was && o.Reason != api.ReasonStarting {
			changes = append(changes, api.VerdictChange{UUID: uuid, From: was, To: o.Verdict})
		}
	}
	for _, g := range h.GPUs {
		if g.UUID != "" {
			compare(g.UUID, g.Outcome)
		}
	}
	compare("", h.Outcome)
	if changes == nil {
		return before, nil
	}
	after = map[api.UUID]api.Verdict{}
	maps.Copy(after, before)
	for _, c := range changes {
		after[c.UUID] = c.To
	}
	return after, changes
}

func verdictEvents(changes []api.VerdictChange, h api.Health, now time.Time) (events []api.Event) {
	for _, c := range changes {
		card := api.Card{}
		o := h.Outcome
		if i := slices.IndexFunc(h.GPUs, func(g api.GPUHealth) bool { return g.UUID == c.UUID }); i >= 0 && c.UUID != "" {
			card = identity.CardOf(h.GPUs[i].Identity)
			o = h.GPUs[i].Outcome
		}
		e := newEvent(api.EventVerdictChanged, card, now, fmt.Sprintf("%s, was %s", c.To, c.From))
		e.Verdict = c.To
		if o.Reason != "" {
			e.Message += " (" + string(o.Reason) + ")"
		}
		events = append(events, e)
	}
	return events
}
