package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// notePause remembers that gpud let go of the cards, as it must before a reset.
func (j *judge) notePause() {
	if is(j.Problem, api.ReasonPaused) {
		for uuid, m := range j.memory.Cards {
			m.Paused = true
			j.memory.Cards[uuid] = m
		}
	}
	if is(j.Problem, api.ReasonNoDriver, api.ReasonVersionMismatch) && apart(j.Time, j.memory.Restarted) >= time.Minute {
		j.memory.Restarted = j.Time
	}
}

// noticeReset clears what a reset clears, if a sample shows that there has been one.
// The driver does not announce a reset, so it is told by what only a reset undoes.
func (j *judge) noticeReset(c card, m *cardMemory) {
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
	wasReset = wasReset || s.RowRemapPending == api.Some(false) && j.stands(codeRemapPending, c.ref()) && m.Counts[codeRemapPending] > 0

	if wasReset {
		// What has been seen since the last look may have come after the reset.
		remedy(j.findings, api.Clearance{By: api.RemedyReset, Time: stamp(s.Time)}, func(f *api.Finding) bool {
			return identity.IsCard(c.ref(), f.Card) && f.Count == m.Counts[f.Code]
		})
		*m = cardMemory{LinksUp: m.LinksUp, Uncorrected: m.Uncorrected, AwaitingReset: asksForReset}
	}
	if wasReset || m.Paused {
		j.memory.Restarted = j.Time
	}
	if s.EnergyJoules.Valid && (fell || apart(s.Time, m.Energy.Time) >= time.Minute) {
		m.Energy = tally{joules, s.Time}
	}
	m.Paused, m.Persistent = false, s.PersistenceMode.Value
}

// noteCounts remembers how far each finding had come, for the next look to tell what is older than a reset.
func (j *judge) noteCounts() {
	refs := make(map[api.UUID]api.Card, len(j.cards))
	for i := range j.cards {
		refs[j.cards[i].UUID] = j.cards[i].ref()
	}
	for uuid, m := range j.memory.Cards {
		ref := cmp.Or(refs[uuid], api.Card{UUID: uuid})
		m.Counts = nil
		for _, f := range j.findings {
			if f.Cleared == nil && identity.IsCard(ref, f.Card) && slices.Contains(f.ClearsOn, api.RemedyReset) {
				m.Counts = copyOf(m.Counts)
				m.Counts[f.Code] = f.Count
			}
		}
		j.memory.Cards[uuid] = m
	}
}
