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
	When, Place, Kind, Message, Owner string
	Evidence                          []string
}

// An eventList has the newest first. Hourly passes would bury the rest, so they are only counted.
type eventList struct {
	Recent, Earlier []event
	passes, older   int
}

// listEvents shows the first few, and folds the others. describe returns false for an event to leave out.
func listEvents(events []api.Event, mostRecent, mostShown int, describe func(*api.Event) (event, bool)) (l eventList) {
	for i := range slices.Backward(events) {
		e := &events[i]
		switch row, isWanted := describe(e); {
		case !isWanted:
		case e.Kind == api.EventSelftest && e.Verdict == api.Healthy:
			l.passes++
		case len(l.Recent) < mostRecent:
			l.Recent = append(l.Recent, row)
		case len(l.Recent)+len(l.Earlier) < mostShown:
			l.Earlier = append(l.Earlier, row)
		default:
			l.older++
		}
	}
	return l
}

// Omitted says what the list leaves out.
func (l eventList) Omitted() (text string) {
	if l.passes > 0 {
		text += " Left out: " + format.Count(l.passes, "passed test") + "."
	}
	if l.older > 0 {
		text += " Only in the JSON: " + format.Count(l.older, "older event") + "."
	}
	return text
}

func rowOf(e *api.Event) event {
	return event{When: cmp.Or(stampOf(e.FirstSeen), e.Stamp, "no time"), Kind: kindOf(*e), Message: e.Message, Owner: format.Owner(e.Owner)}
}

func (p *page) addEvents(cards []report.Card) {
	const mostRecent, mostShown = 15, 500
	p.NodeEvents = listEvents(p.Events, mostRecent, mostShown, func(e *api.Event) (event, bool) {
		row := rowOf(e)
		row.Place = cmp.Or(format.Component(e.Component), placeOf(e.Card, cards))
		return row, true
	})
	sources := map[report.Source]string{
		report.FromDaemon: "the daemon's history", report.FromHistory: "the stored history", report.FromKernelLog: "this boot's kernel log",
	}
	switch source := sources[p.EventsFrom]; {
	case len(p.NodeEvents.Recent) > 0:
		p.EventsNote = "From " + cmp.Or(source, "the saved report") + ", the newest first."
	case source != "":
		p.EventsNote = "Nothing of note is in " + source + "."
	default:
		p.EventsNote = "No history or kernel log was read, so there may have been some."
	}
	p.EventsNote += p.NodeEvents.Omitted()
}

// eventsOf lists a card's own, with the evidence of each finding that was raised. A MIG instance's are its card's.
func eventsOf(c *report.Card, events []api.Event) eventList {
	const mostRecent, mostShown = 10, 100
	return listEvents(events, mostRecent, mostShown, func(e *api.Event) (row event, isOwn bool) {
		if c.ParentUUID != "" || !c.Has(e.Card) {
			return row, false
		}
		row = rowOf(e)
		if e.Kind == api.EventFindingRaised && e.Finding != nil {
			row.Evidence = e.Finding.Evidence
		}
		return row, true
	})
}

func kindOf(e api.Event) string {
	kind := strings.ReplaceAll(format.EventKind(e), "_", " ")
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
