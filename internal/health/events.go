package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

const (
	maxEvidence = 5
	// recurrenceWindow is how long a remedy must hold for the same fault to count as new.
	recurrenceWindow = 30 * 24 * time.Hour
)

// AfterEvent returns the findings, standing and cleared, as they are after an
// event. Like append, it may reuse the slice that it is given.
func AfterEvent(findings []api.Finding, event api.Event, overrides Overrides) []api.Finding {
	onHost := func(f *api.Finding) bool { return event.Host == "" || f.Host == event.Host }
	switch {
	case event.Kind == api.EventBoot:
		clearFindings(findings, api.Clearance{By: api.RemedyReboot, Time: event.LastSeen}, onHost)
		return findings
	case event.Kind == api.EventDriverLoaded:
		clearFindings(findings, api.Clearance{By: api.RemedyReset, Time: event.LastSeen}, onHost)
		return findings
	case event.RecoveryAction == api.Some(0):
		clearFindings(findings, api.Clearance{By: api.RemedyReset, Time: event.LastSeen}, func(f *api.Finding) bool { return identity.SameCard(f.Card, event.Card) })
		return findings
	}
	code, _ := diagnose(event, event.Count, overrides)
	if code == "" {
		return findings
	}
	findings, f := findOrAdd(findings, code, event.Card, event.FirstSeen)
	f.Count += event.Count
	f.LastSeen = event.LastSeen
	if event.Kind == api.EventSXid {
		f.Component = nvSwitchAt(event.Card)
	}
	_, e := diagnose(event, f.Count, overrides)
	if d := e.escalated(f.Recurrences).diagnosis(code); f.Severity == "" || compareWeight(d, f.Diagnosis) > 0 {
		f.Diagnosis = d
	}
	if event.Stamp != "" {
		event.Message = "[" + event.Stamp + "] " + event.Message
	}
	addEvidence(f, event.Message)
	return findings
}

// findOrAdd returns a card's standing finding with this code, which it adds if there is none.
func findOrAdd(findings []api.Finding, code string, card api.Card, now api.Optional[time.Time]) ([]api.Finding, *api.Finding) {
	recurrences := 0
	for i := range findings {
		switch f := &findings[i]; {
		case f.Code != code || !identity.SameCard(f.Card, card):
		case f.Cleared == nil:
			if f.UUID == "" {
				f.UUID, f.Serial = card.UUID, card.Serial
			}
			return findings, f
		case f.Severity == critical && f.Cleared.By != api.RemedyRecovery && isWithin(f.Cleared.Time, now, recurrenceWindow):
			recurrences++
		}
	}
	findings = append(findings, api.Finding{Diagnosis: api.Diagnosis{Code: code}, Card: card, FirstSeen: now, Evidence: []string{}, Recurrences: recurrences})
	return findings, &findings[len(findings)-1]
}

// clearFindings clears those of the chosen findings that how is a remedy for.
func clearFindings(findings []api.Finding, how api.Clearance, isChosen func(*api.Finding) bool) {
	for i := range findings {
		if f := &findings[i]; f.Cleared == nil && isChosen(f) && slices.Contains(f.ClearsOn, how.By) {
			f.Cleared = &how
		}
	}
}

// isWithin is true if either time is unknown.
func isWithin(earlier, later api.Optional[time.Time], span time.Duration) bool {
	return !earlier.Valid || !later.Valid || later.Value.Sub(earlier.Value) <= span
}

func addEvidence(f *api.Finding, lines ...string) {
	for _, line := range lines {
		if line != "" && len(f.Evidence) < maxEvidence && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(slices.Clip(f.Evidence), line)
		}
	}
}
