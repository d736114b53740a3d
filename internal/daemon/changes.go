package daemon

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status/history"
)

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
		e := history.NewEvent(api.EventVerdictChanged, card, now, fmt.Sprintf("%s, was %s", c.To, c.From))
		e.Verdict = c.To
		if o.Reason != "" {
			e.Message += " (" + string(o.Reason) + ")"
		}
		events = append(events, e)
	}
	return events
}
