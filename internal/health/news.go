package health

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// These tell whether a local check has found something that a later one needs, and so must be stored.

// HasNewFault reports whether a fault has been raised, or seen again, that a later check might not find for itself.
func HasNewFault(before, after []api.Finding) bool {
	for i, f := range after {
		isState := slices.Contains(f.ClearsOn, api.RemedyRecovery) && f.Code != codeSlow && f.Code != codeBelowBaseline && !strings.HasPrefix(f.Code, xidPrefix)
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

// HasNews reports whether a later check would go wrong if it started from the earlier state.
func (s State) HasNews(earlier State, findings []api.Finding) bool {
	return s.hasEnded(earlier) || s.hasNewPort(earlier) || s.helpsToNoticeReset(earlier, findings)
}

// hasEnded reports whether something is over that the earlier state would go on excusing: an
// acknowledged condition, or a count of errors.
func (s State) hasEnded(earlier State) bool {
	for key := range earlier.Conditions {
		if _, lasts := s.Conditions[key]; !lasts {
			return true
		}
	}
	for uuid, card := range earlier.Cards {
		if s.Cards[uuid].Uncorrected.Value < card.Uncorrected.Value {
			return true
		}
	}
	return false
}

// hasNewPort reports whether a port has been up that the earlier state does not know of. Only so can a later check tell it from one with no cable.
func (s State) hasNewPort(earlier State) bool {
	for id := range s.Ports {
		if _, isKnown := earlier.Ports[id]; !isKnown || s.BootID != earlier.BootID {
			return true
		}
	}
	return false
}

// helpsToNoticeReset reports whether the state has gained something by which a reset would clear a standing fault.
func (s State) helpsToNoticeReset(earlier State, findings []api.Finding) bool {
	return slices.ContainsFunc(findings, func(f api.Finding) bool {
		now, was := s.Cards[f.UUID], earlier.Cards[f.UUID]
		hasGained := now.countBefore(f) != was.countBefore(f) || now.Energy.Time.IsZero() != was.Energy.Time.IsZero() || now.Energy.Value < was.Energy.Value
		return AwaitsReset(f) && now.countBefore(f) > 0 && hasGained
	})
}
