package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// recordPause remembers that gpud let go of the cards, as it must before a reset.
func (e *evaluator) recordPause() {
	if hasCode(e.Problem, api.ReasonPaused) {
		e.recordCounts()
		for uuid, saved := range e.state.Cards {
			saved.Paused = true
			e.state.Cards[uuid] = saved
		}
	}
	if hasCode(e.Problem, api.ReasonNoDriver, api.ReasonVersionMismatch) && timeBetween(e.Time, e.state.Restarted) >= time.Minute {
		e.state.Restarted = e.Time
	}
}

// detectReset clears what a reset clears, if a sample shows that there has been one.
// The driver does not announce a reset, so it is recognised by what only a reset undoes.
func (e *evaluator) detectReset(c card, saved *cardState) {
	s := &c.sample
	joules := uint64(s.EnergyJoules.Value)
	fell := s.EnergyJoules.Valid && joules < saved.Energy.Value
	// Without persistence mode, the counter also starts again whenever the last client leaves.
	wasReset := fell && (saved.Paused || saved.Persistent && s.PersistenceMode.Value)

	asksForReset := s.RecoveryAction.Value != 0 && recoveryEntry(s.RecoveryAction.Value).action == resetGPU
	if asksForReset {
		saved.AwaitingReset = true
	} else if s.RecoveryAction.Valid {
		wasReset = wasReset || saved.AwaitingReset && s.RecoveryAction.Value == 0
		saved.AwaitingReset = false
	}
	wasReset = wasReset || s.RowRemapPending == api.Some(false) && e.stands(codeRemapPending, c.ref()) && saved.Counts[codeRemapPending] > 0

	if wasReset {
		e.applyReset(c, saved)
		*saved = cardState{LinksUp: saved.LinksUp, Uncorrected: saved.Uncorrected, EarlierUncorrected: saved.EarlierUncorrected, AwaitingReset: asksForReset}
	}
	if wasReset || saved.Paused {
		e.state.Restarted = e.Time
	}
	if s.EnergyJoules.Valid && (fell || timeBetween(s.Time, saved.Energy.Time) >= time.Minute) {
		saved.Energy = timedValue{joules, s.Time}
	}
	switch {
	case s.EnergyJoules.Valid:
		saved.Paused = false
		saved.Persistent = s.PersistenceMode.Value
	case asksForReset, saved.Energy.Time.IsZero():
		saved.Paused = false
		saved.Energy = timedValue{} // a fall could now tell only of a reset that did not help
	}
}

// applyReset clears only what is known to be older than the reset. A critical fault that was
// seen again while gpud was paused is taken to have come back.
func (e *evaluator) applyReset(c card, saved *cardState) {
	var relapses []api.Finding
	clearFindings(e.findings, api.Clearance{By: api.RemedyReset, Time: stamp(c.sample.Time)}, func(f *api.Finding) bool {
		earlier := saved.countBefore(*f)
		if !identity.IsCard(c.ref(), f.Card) || !slices.Contains(f.ClearsOn, api.RemedyReset) {
			return false
		}
		if saved.Paused && f.Severity == critical && 0 < earlier && earlier < f.Count {
			relapses = append(relapses, relapseOf(*f, f.Count-earlier))
			f.Count = earlier
		}
		return f.Count == earlier
	})
	e.findings = append(e.findings, relapses...)
}

func relapseOf(f api.Finding, count int) api.Finding {
	e := entry{severity: f.Severity, fault: f.Fault, action: f.Action, summary: f.Summary}
	var xid int
	if _, err := fmt.Sscanf(f.Code, xidPrefix+"%d", &xid); err == nil {
		listed, _ := findEntry(xids[:], xid)
		e.again = listed.again
	}
	f.Diagnosis = e.escalated(1).diagnosis(f.Code)
	f.Count = count
	f.FirstSeen = f.LastSeen
	f.Recurrences++
	return f
}

// countBefore is how often a finding is known to have been seen before a reset that shows now.
func (s cardState) countBefore(f api.Finding) int {
	if first, isKnown := s.FirstSeen[f.Code]; isKnown && !first.Equal(f.FirstSeen.Value) {
		return 0 // that one was cleared, and this is another
	}
	return s.Counts[f.Code]
}

// recordCounts remembers how far each finding had come, for the next snapshot to tell what is older than a reset.
func (e *evaluator) recordCounts() {
	cards := make(map[api.UUID]*card, len(e.cards))
	for i := range e.cards {
		cards[e.cards[i].UUID] = &e.cards[i]
	}
	for uuid, saved := range e.state.Cards {
		c := cards[uuid]
		if e.mayHaveMissedReset(uuid, c, saved) {
			continue
		}
		ref := api.Card{UUID: uuid}
		if c != nil {
			ref = c.ref()
		}
		saved.Counts = nil
		saved.FirstSeen = nil
		for _, f := range e.findings {
			if f.Cleared == nil && identity.IsCard(ref, f.Card) && slices.Contains(f.ClearsOn, api.RemedyReset) {
				saved.Counts = cloneMap(saved.Counts)
				saved.Counts[f.Code] = f.Count
				saved.FirstSeen = cloneMap(saved.FirstSeen)
				saved.FirstSeen[f.Code] = f.FirstSeen.Value
			}
		}
		e.state.Cards[uuid] = saved
	}
}

// mayHaveMissedReset reports whether a later snapshot may show a reset that has already been. c is nil if the card is not listed.
func (e *evaluator) mayHaveMissedReset(uuid api.UUID, c *card, saved cardState) bool {
	switch {
	case saved.Paused:
		return true
	case slices.Contains(e.Seen, uuid):
		return false // this daemon has watched the card until now
	case c == nil || e.Problem != nil:
		return true
	case c.Problem != nil:
		return false // no reset has helped it
	}
	// A brief sample lacks the energy counter.
	return !c.sample.EnergyJoules.Valid && !saved.Energy.Time.IsZero()
}

// AwaitsReset is true of a standing fault that a reset clears, and that no reading shows to be over.
func AwaitsReset(f api.Finding) bool {
	return f.Cleared == nil && f.Severity != info && slices.Contains(f.ClearsOn, api.RemedyReset) && !slices.Contains(f.ClearsOn, api.RemedyRecovery)
}
