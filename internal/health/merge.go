package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// SameOccurrence reports whether two findings are one, as it was at two times. A fault that comes back is another.
func SameOccurrence(a, b api.Finding) bool {
	if isAssertion(a) && (!identity.IsNamed(a.Card) || !identity.IsNamed(b.Card)) {
		a.Card = b.Card // it is given its card later
	}
	return identity.SameFinding(a, b) && a.FirstSeen.Value.Equal(b.FirstSeen.Value)
}

// Merge returns the findings with the changes that another process made to a copy of them.
// Where both have changed one, a fault that only one of them has seen stands.
func Merge(findings, changes []api.Finding) []api.Finding {
	findings = slices.Clone(findings)
	for _, f := range changes {
		same := slices.IndexFunc(findings, func(old api.Finding) bool { return SameOccurrence(old, f) })
		standing := slices.IndexFunc(findings, func(old api.Finding) bool { return old.Cleared == nil && identity.SameFinding(old, f) })
		if standing >= 0 && SameOccurrence(findings[standing], f) {
			same = standing // an earlier one may bear the same time
		}
		switch {
		case same >= 0 && findings[same].Cleared == nil:
			if f.Count >= findings[same].Count {
				findings[same] = f
			}
		case same >= 0 && (f.Cleared != nil || f.Count <= findings[same].Count):
			// It has been cleared, with all that the other process saw.
		case standing < 0:
			if same >= 0 {
				f.FirstSeen = f.LastSeen
			}
			findings = append(findings, f)
		case f.Cleared == nil:
			absorb(&findings[standing], f)
		}
	}
	return findings
}

// absorb joins two standing findings of one fault. Their counts may be of the same events.
func absorb(f *api.Finding, other api.Finding) {
	keepWorse(f, other.Diagnosis)
	f.Count = max(f.Count, other.Count)
	addEvidence(f, other.Evidence...)
	addBetween(f, other.Between)
	for _, check := range other.Checks {
		addCheck(f, check)
	}
}
