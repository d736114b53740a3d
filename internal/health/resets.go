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
		for uuid, m := range e.state.Cards {
			m.Paused = true
			e.state.Cards[uuid] = m
		}
	}
	if hasCode(e.Problem, api.ReasonNoDriver, api.ReasonVersionMismatch) && timeBetween(e.Time, e.state.Restarted) >= time.Minute {
		e.state.Restarted = e.Time
	}
}

// detectReset clears what a reset clears, if a sample shows that there has been one.
// The driver does not announce a reset, so it is told by what only a reset undoes.
func (e *evaluator) detectReset(c card, m *cardState) {
	s := &c.sample
	joules := uint64(s.EnergyJoules.Value)
	fell := s.EnergyJoules.Valid && joules < m.Energy.Value
	// Without persistence mode, the counter also starts again whenever the last client leaves.
	wasReset := fell && (m.Paused || m.Persistent && s.PersistenceMode.Value)

	asksForReset := s.RecoveryAction.Value != 0 && recoveryEntry(s.RecoveryAction.Value).action == resetGPU
	if asksForReset {
		m.AwaitingReset = true
	} else if s.RecoveryAction.Valid {
		wasReset = wasReset || m.AwaitingReset && s.RecoveryAction.Value == 0
		m.AwaitingReset = false
	}
	wasReset = wasReset || s.RowRemapPending == api.Some(false) && e.stands(codeRemapPending, c.ref()) && m.Counts[codeRemapPending] > 0

	if wasReset {
		e.applyReset(c, m)
		*m = cardState{LinksUp: m.LinksUp, Uncorrected: m.Uncorrected, EarlierUncorrected: m.EarlierUncorrected, AwaitingReset: asksForReset}
	}
	if wasReset || m.Paused {
		e.state.Restarted = e.Time
	}
	if s.EnergyJoules.Valid && (fell || timeBetween(s.Time, m.Energy.Time) >= time.Minute) {
		m.Energy = timedValue{joules, s.Time}
	}
	switch {
	case s.EnergyJoules.Valid:
		m.Paused = false
		m.Persistent = s.PersistenceMode.Value
	case asksForReset, m.Energy.Time.IsZero():
		m.Paused = false
		m.Energy = timedValue{} // a fall could now tell only of a reset that did not help
	}
}

// applyReset clears only what is known to be older than the reset. A critical fault that was
// seen again while gpud was paused is taken to have come back.
func (e *evaluator) applyReset(c card, m *cardState) {
	var relapses []api.Finding
	clearFindings(e.findings, api.Clearance{By: api.RemedyReset, Time: stamp(c.sample.Time)}, func(f *api.Finding) bool {
		earlier := m.countBefore(*f)
		if !identity.IsCard(c.ref(), f.Card) || !slices.Contains(f.ClearsOn, api.RemedyReset) {
			return false
		}
		if m.Paused && f.Severity == critical && 0 < earlier && earlier < f.Count {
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
		listed, _ := lookUp(xids[:], xid)
		e.again = listed.again
	}
	f.Diagnosis = e.escalated(1).diagnosis(f.Code)
	f.Count = count
	f.FirstSeen = f.LastSeen
	f.Recurrences++
	return f
}

// countBefore is how often a finding is known to have been seen before a reset that shows now.
func (m cardState) countBefore(f api.Finding) int {
	if first, isKnown := m.FirstSeen[f.Code]; isKnown && !first.Equal(f.FirstSeen.Value) {
		return 0 // that one was cleared, and this is another
	}
	return m.Counts[f.Code]
}

// recordCounts remembers how far each finding had come, for the next snapshot to tell what is older than a reset.
func (e *evaluator) recordCounts() {
	cards := make(map[api.UUID]*card, len(e.cards))
	for i := range e.cards {
		cards[e.cards[i].UUID] = &e.cards[i]
	}
	for uuid, m := range e.state.Cards {
		c := cards[uuid]
		if e.mayHaveMissedReset(uuid, c, m) {
			continue
		}
		ref := api.Card{UUID: uuid}
		if c != nil {
			ref = c.ref()
		}
		m.Counts = nil
		m.FirstSeen = nil
		for _, f := range e.findings {
			if f.Cleared == nil && identity.IsCard(ref, f.Card) && slices.Contains(f.ClearsOn, api.RemedyReset) {
				m.Counts = copyOf(m.Counts)
				m.Counts[f.Code] = f.Count
				m.FirstSeen = copyOf(m.FirstSeen)
				m.FirstSeen[f.Code] = f.FirstSeen.Value
			}
		}
		e.state.Cards[uuid] = m
	}
}

// mayHaveMissedReset reports whether a later snapshot may show a reset that has already been. c is nil if the card is not listed.
func (e *evaluator) mayHaveMissedReset(uuid api.UUID, c *card, m cardState) bool {
	switch {
	case m.Paused:
		return true
	case slices.Contains(e.Seen, uuid):
		return false // this daemon has watched the card until now
	case c == nil || e.Problem != nil:
		return true
	case c.Problem != nil:
		return false // no reset has helped it
	}
	// A brief sample lacks the energy counter.
	return !c.sample.EnergyJoules.Valid && !m.Energy.Time.IsZero()
}

// AwaitsReset is true of a standing fault that a reset clears, and that no reading shows to be over.
func AwaitsReset(f api.Finding) bool {
	return f.Cleared == nil && f.Severity != info && slices.Contains(f.ClearsOn, api.RemedyReset) && !slices.Contains(f.ClearsOn, api.RemedyRecovery)
}
