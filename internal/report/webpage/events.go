package webpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/report"
)

type event struct {
	When, Place, Kind, Message string
}

// addEvents lists the newest first. Hourly passes would bury the rest, so they are only counted.
func (p *page) addEvents(cards []report.Card) {
	const mostRecent, mostShown = 15, 500
	var shown []event
	passes, older := 0, 0
	for _, e := range slices.Backward(p.Events) {
		switch {
		case e.Kind == api.EventSelftest && e.Verdict == api.Healthy:
			passes++
		case len(shown) == mostShown:
			older++
		default:
			shown = append(shown, event{cmp.Or(stampOf(e.FirstSeen), e.Stamp, "no time"), cmp.Or(format.Component(e.Component), placeOf(e.Card, cards)), kindOf(e), e.Message})
		}
	}
	p.Recent = shown[:min(len(shown), mostRecent)]
	p.Earlier = shown[min(len(shown), mostRecent):]

	switch source := map[report.Source]string{report.FromDaemon: "the daemon's history", report.FromKernelLog: "this boot's kernel log"}[p.EventsFrom]; {
	case len(shown) > 0:
		p.EventsNote = "From " + cmp.Or(source, "the saved report") + ", the newest first."
	case source != "":
		p.EventsNote = "Nothing of note is in " + source + "."
	default:
		p.EventsNote = "No history or kernel log was read, so there may have been some."
	}
	if passes > 0 {
		p.EventsNote += " Left out: " + format.Count(passes, "passed test") + "."
	}
	if older > 0 {
		p.EventsNote += " Only in the JSON: " + format.Count(older, "older event") + "."
	}
}

func kindOf(e api.Event) string {
	kind := strings.ReplaceAll(string(e.Kind), "_", " ")
	if e.Xid.Valid {
		kind = fmt.Sprint("Xid ", e.Xid.Value)
	} else if e.SXid.Valid {
		kind = fmt.Sprint("SXid ", e.SXid.Value)
	}
	if e.Count > 1 {
		kind += fmt.Sprint(" ×", e.Count)
	}
	return kind
}

// lastTest gives what the daemon remembers of the last test of a card.
func lastTest(c *report.Card, events []api.Event) fact {
	for i := len(events) - 1; i >= 0; i-- {
		if e := &events[i]; e.Kind == api.EventSelftest && c.Has(e.Card) {
			return fact{Label: "Last test", Value: strings.TrimPrefix(stampOf(e.FirstSeen)+", "+e.Message, ", ")}
		}
	}
	if c.Status != nil && c.Status.SelftestAgeSeconds.Valid {
		return fact{Label: "Last test", Value: span(cmp.Or(c.Status.SelftestAgeSeconds.Value, 0.001)) + " before the report"}
	}
	return fact{Label: "Last test", Value: "none is known", IsGap: true}
}
