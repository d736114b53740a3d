package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// An observation says whether a fault shows in one reading.
type observation struct {
	code  string
	card  api.Card
	holds bool
	// time is when it was read. isRepeat marks a slow reading that an earlier sample had too.
	time     time.Time
	isRepeat bool
	evidence string
	// entry, if set, replaces the catalogue's.
	entry entry
}

// A state follows a fault that shows in reading after reading.
type state struct {
	Began time.Time `json:"began"`
	// Streak counts the readings that go against the finding, or against its absence. Latest is the last of them.
	Streak tally `json:"streak,omitzero"`
	// Evidence is what was last reported, and so what an acknowledgement accepts.
	Evidence string `json:"evidence,omitempty"`
}

// observe raises a finding once its state has lasted, and clears it once that is over.
func (j *judge) observe(o observation) {
	k, key := kindOf(o.code), o.code+" "+cmp.Or(o.card.PCIPrefix.Value, string(o.card.UUID))
	f := j.latest(o.code, o.card)
	stands := f != nil && f.Cleared == nil
	s, known := j.memory.States[key]
	if !known {
		s.Began = o.time
	}
	switch {
	case !o.holds && (!stands || !slices.Contains(f.ClearsOn, api.RemedyRecovery)):
		delete(j.memory.States, key)
		return
	case !o.holds:
		if s.lasts(o, k.toClear) {
			j.end(o.code, o.card)
			delete(j.memory.States, key)
			return
		}
	case stands:
		s.Streak, s.Evidence = tally{}, o.evidence
		j.raise(o)
	case f != nil && f.Cleared.Time.Value.After(o.time) && !f.Cleared.Time.Value.After(j.Time):
		// The reading is from before the remedy.
	case f != nil && f.Cleared.By == api.RemedyAck && known && s.Evidence == o.evidence && o.code != codeLost && o.code != codeHung:
		// An operator has accepted this much. A card that cannot be read is never acceptable.
	case s.lasts(o, k.toRaise):
		s.Streak, s.Evidence = tally{}, o.evidence
		j.raise(o).FirstSeen = stamp(s.Began)
	}
	j.memory.States[key] = s
}

// lasts counts a reading, and reports whether there have been enough in a row.
func (s *state) lasts(o observation, enough int) bool {
	if !o.isRepeat && !o.time.Equal(s.Streak.Time) {
		s.Streak = tally{s.Streak.Value + 1, o.time}
	}
	return s.Streak.Value >= uint64(enough)
}

// raise adds a finding, or brings the one that stands up to date.
func (j *judge) raise(o observation) *api.Finding {
	var f *api.Finding
	j.findings, f = standing(j.findings, o.code, o.card, stamp(o.time))
	if f.Count == 0 {
		f.Count, f.LastSeen, f.Recurrences = 1, stamp(o.time), j.failedRepairs(o.code, o.card)
	} else if apart(o.time, f.LastSeen.Value) >= time.Minute {
		f.LastSeen = stamp(o.time)
	}
	k := kindOf(o.code)
	k.entry = cmp.Or(o.entry, k.entry)
	if d := k.after(f.Recurrences); f.Severity == "" || compareWeight(d, f.Diagnosis) > 0 {
		f.Diagnosis = d
	}
	addEvidence(f, o.evidence)
	return f
}

// failedRepairs counts the resets and reboots that a card's fault has come back from.
func (j *judge) failedRepairs(code string, card api.Card) (count int) {
	if card == (api.Card{}) {
		return 0
	}
	for _, f := range j.findings {
		// A lost card that a reboot does not bring back is missing.
		isSame := f.Code == code || f.Code == codeLost && code == codeMissing
		if isSame && identity.SameCard(f.Card, card) && f.Cleared != nil && isWithin(f.Cleared.Time, api.Some(j.Time), recurrenceWindow) &&
			(f.Cleared.By == api.RemedyReset || f.Cleared.By == api.RemedyReboot) {
			count++
		}
	}
	return count
}

// latest returns a card's newest finding with this code, or nil.
func (j *judge) latest(code string, card api.Card) *api.Finding {
	for i := len(j.findings) - 1; i >= 0; i-- {
		if f := &j.findings[i]; f.Code == code && identity.SameCard(f.Card, card) {
			return f
		}
	}
	return nil
}

func (j *judge) stands(code string, card api.Card) bool {
	f := j.latest(code, card)
	return f != nil && f.Cleared == nil
}

// end clears a finding, if it stands, as one whose state is over.
func (j *judge) end(code string, card api.Card) {
	if f := j.latest(code, card); f != nil && f.Cleared == nil {
		f.Cleared = &api.Clearance{By: api.RemedyRecovery, Time: stamp(j.Time)}
	}
}
