package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
)

const (
	maxEvidence = 5
	// recurrenceWindow is how long a remedy must hold for the same fault to count as new.
	recurrenceWindow = 30 * 24 * time.Hour
)

// findOrAdd returns a card's standing finding with this code, which it adds if there is none.
func findOrAdd(findings []api.Finding, code string, card api.Card, now api.Optional[time.Time]) ([]api.Finding, *api.Finding) {
	return findOrAddOn(findings, code, subject{card: card}, now)
}

func findOrAddOn(findings []api.Finding, code string, s subject, now api.Optional[time.Time]) ([]api.Finding, *api.Finding) {
	recurrences := 0
	for i := range findings {
		switch f := &findings[i]; {
		case f.Code != code || !s.is(*f):
		case f.Cleared == nil:
			if f.UUID == "" {
				f.UUID, f.Serial = s.card.UUID, s.card.Serial
			}
			return findings, f
		case f.Severity == critical && wasRepaired(*f) && isWithin(f.Cleared.Time, now, recurrenceWindow):
			recurrences++
		}
	}
	findings = append(findings, api.Finding{
		Diagnosis: api.Diagnosis{Code: code}, Card: s.card, Component: s.component, FirstSeen: now, Evidence: []string{}, Recurrences: recurrences,
	})
	return findings, &findings[len(findings)-1]
}

// wasRepaired reports whether something was done about a cleared finding. An acknowledgement
// says so only where it is the one remedy.
func wasRepaired(f api.Finding) bool {
	return f.Cleared.By == api.RemedyReset || f.Cleared.By == api.RemedyReboot || f.Cleared.By == api.RemedyAck && OutlastsReboot(f)
}

// clearFindings clears those of the chosen findings that how is a remedy for.
func clearFindings(findings []api.Finding, how api.Clearance, isChosen func(*api.Finding) bool) {
	for i := range findings {
		if f := &findings[i]; f.Cleared == nil && isChosen(f) && slices.Contains(f.ClearsOn, how.By) {
			f.Cleared = &how
		}
	}
}

func addEvidence(f *api.Finding, lines ...string) {
	for _, line := range lines {
		if line != "" && len(f.Evidence) < maxEvidence && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(slices.Clip(f.Evidence), line)
		}
	}
}

// OutlastsReboot is true of a finding about the card itself, which goes with it from machine to machine.
func OutlastsReboot(f api.Finding) bool {
	return !slices.Contains(f.ClearsOn, api.RemedyReboot)
}

// clearRecovered clears those of the chosen findings that end with their state.
func clearRecovered(findings []api.Finding, when api.Optional[time.Time], isChosen func(*api.Finding) bool) {
	clearFindings(findings, api.Clearance{By: api.RemedyRecovery, Time: when}, isChosen)
}

// keepWorse gives a finding this diagnosis, unless it has one that is as bad.
func keepWorse(f *api.Finding, d api.Diagnosis) {
	if f.Severity == "" || compareWeight(d, f.Diagnosis) > 0 {
		f.Diagnosis = d
	}
}

// addCheck reports whether the name is new to the finding.
func addCheck(f *api.Finding, name string) bool {
	if slices.Contains(f.Checks, name) {
		return false
	}
	f.Checks = append(slices.Clip(f.Checks), name)
	return true
}

// countOccurrence notes that a fault has been seen once more.
func countOccurrence(f *api.Finding, when api.Optional[time.Time]) {
	f.Count++
	f.LastSeen = when
}

// clearPassed clears the findings of which every check or figure has since passed.
func clearPassed(findings []api.Finding, code string, now time.Time) {
	clearRecovered(findings, api.Some(now), func(f *api.Finding) bool { return f.Code == code && len(f.Checks) == 0 })
}
