package health

import (
	"slices"
	"strings"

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
	if compareWeight(other.Diagnosis, f.Diagnosis) > 0 {
		f.Diagnosis = other.Diagnosis
	}
	f.Count = max(f.Count, other.Count)
	addEvidence(f, other.Evidence...)
	addBetween(f, other.Between)
	for _, check := range other.Checks {
		if !slices.Contains(f.Checks, check) {
			f.Checks = append(slices.Clip(f.Checks), check)
		}
	}
}

// OutlastsReboot is true of a finding about the card itself, which goes with it from machine to machine.
func OutlastsReboot(f api.Finding) bool {
	return !slices.Contains(f.ClearsOn, api.RemedyReboot)
}

// HasNewFault reports whether a fault has been raised, or seen again, that a later check might not find for itself.
func HasNewFault(before, after []api.Finding) bool {
	for i, f := range after {
		isState := slices.Contains(f.ClearsOn, api.RemedyRecovery) && f.Code != codeSlow && f.Code != codeBelowBaseline && !strings.HasPrefix(f.Code, "xid_")
		isNew := i >= len(before) || f.Count != before[i].Count
		if isNew && (!isState || isDirectCopyFault(f)) && f.Cleared == nil && f.Severity != info {
			return true
		}
	}
	return false
}

// HasRemedy reports whether a finding has been cleared, in whole or in part.
func HasRemedy(before, after []api.Finding) bool {
	for i, f := range before {
		if f.Cleared == nil && (after[i].Cleared != nil || len(after[i].Checks) < len(f.Checks)) {
			return true
		}
	}
	return false
}

// HasEnded reports whether something is over that the earlier state would go on excusing: an
// acknowledged condition, or a count of errors.
func (m State) HasEnded(earlier State) bool {
	for key := range earlier.Conditions {
		if _, lasts := m.Conditions[key]; !lasts {
			return true
		}
	}
	for uuid, card := range earlier.Cards {
		if m.Cards[uuid].Uncorrected.Value < card.Uncorrected.Value {
			return true
		}
	}
	return false
}

// Concerns is false, in a container or a job, of a stored finding that is about another's card or program.
func (s *Snapshot) Concerns(f api.Finding) bool {
	switch {
	case !s.Confined, f.Component.Kind != "":
		return true
	case f.Code == codeClientMismatch:
		return false
	}
	_, isOurs := Attribute(api.Event{Kind: api.EventKind(f.Code), Card: f.Card}, *s) // the log's other findings have their events' names
	return isOurs
}

// DoubtsDriver reports whether a finding stands that a new process's start of the driver would confirm or clear.
func DoubtsDriver(findings []api.Finding) bool {
	return slices.ContainsFunc(findings, func(f api.Finding) bool {
		return f.Cleared == nil && (f.Code == codeVersionMismatch || f.Code == codeFabricNotReady || f.Code == codeClientMismatch)
	})
}
