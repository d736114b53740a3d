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
	code string
	card api.Card
	// component is set in the place of card.
	component api.Component
	holds     bool
	// time is when it was read. isRepeat marks a slow reading that an earlier sample had too.
	time     time.Time
	isRepeat bool
	evidence string
	// mustLast is set if this state is normal for a moment.
	mustLast bool
	// isConfirmed is set if a later reading shows it too, which stands for any count of them.
	isConfirmed bool
	// entry, if set, replaces the catalogue's.
	entry entry
}

func (o observation) subject() subject {
	return subject{o.card, o.component}
}

func (o observation) key() string {
	return o.code + " " + cmp.Or(o.component.Name, o.card.PCIPrefix.Value, string(o.card.UUID))
}

// A condition follows a fault that shows in reading after reading.
type condition struct {
	Began time.Time `json:"began"`
	// Streak counts the readings that go against the finding, or against its absence. Latest is the last of them.
	Streak timedValue `json:"streak,omitzero"`
	// Evidence is what was last reported, and so what an acknowledgement accepts.
	Evidence string `json:"evidence,omitempty"`
}

// observe raises a finding once its state has lasted, and clears it once that is over.
func (e *evaluator) observe(o observation) {
	r := ruleOf(o.code)
	key := o.key()
	f := e.latestOn(o.code, o.subject())
	stands := f != nil && f.Cleared == nil
	s, known := e.state.Conditions[key]
	if !known {
		s.Began = o.time
	}
	switch {
	case !o.holds && (!stands || !slices.Contains(f.ClearsOn, api.RemedyRecovery)):
		delete(e.state.Conditions, key)
		return
	case !o.holds:
		if s.lasts(o, r.toClear) || e.IsOneShot {
			e.endOn(o.code, o.subject())
			delete(e.state.Conditions, key)
			return
		}
	case stands:
		s.Streak = timedValue{}
		s.Evidence = o.evidence
		e.raise(o)
	case f != nil && f.Cleared.Time.Value.After(o.time) && !f.Cleared.Time.Value.After(e.Time):
		// The reading is from before the remedy.
	case f != nil && f.Cleared.By == api.RemedyAck && known && s.Evidence == o.evidence && o.code != codeLost && o.code != codeHung:
		// An operator has accepted this much. A card that cannot be read is never acceptable.
	case o.mustLast && e.IsOneShot:
		return // each single check may start the GPU, and so meet the same moment
	case o.mustLast && !e.hasLasted(o):
	case o.isConfirmed, s.lasts(o, r.toRaise):
		s.Streak = timedValue{}
		s.Evidence = o.evidence
		// FirstSeen tells a finding from the one before, which may have been acknowledged in the same state.
		isResumed := f != nil && !s.Began.After(f.Cleared.Time.Value)
		raised := e.raise(o)
		if !isResumed {
			raised.FirstSeen = stamp(s.Began)
		}
	}
	e.state.Conditions[key] = s
}

// hasLasted reports whether a state has held for the time of [sustained] samples, or for a minute.
func (e *evaluator) hasLasted(o observation) bool {
	s, known := e.state.Conditions[o.key()]
	return known && timeBetween(o.time, s.Began) >= min(sustained*e.PollInterval, time.Minute)
}

// lasts counts a reading, and reports whether there have been enough in a row.
func (s *condition) lasts(o observation, enough int) bool {
	if !o.isRepeat && !o.time.Equal(s.Streak.Time) {
		s.Streak = timedValue{s.Streak.Value + 1, o.time}
	}
	return s.Streak.Value >= uint64(enough)
}

// raise adds a finding, or brings the one that stands up to date.
func (e *evaluator) raise(o observation) *api.Finding {
	var f *api.Finding
	e.findings, f = findOrAddOn(e.findings, o.code, o.subject(), stamp(o.time))
	if f.Count == 0 {
		f.Count = 1
		f.LastSeen = stamp(o.time)
		f.Recurrences = e.failedRepairs(o.code, o.card)
	} else if timeBetween(o.time, f.LastSeen.Value) >= time.Minute {
		f.LastSeen = stamp(o.time)
	}
	r := ruleOf(o.code)
	r.entry = cmp.Or(o.entry, r.entry)
	keepWorse(f, r.about(o.component, f.Recurrences))
	addEvidence(f, o.evidence)
	return f
}

// failedRepairs counts the resets and reboots that a card's fault has come back from.
func (e *evaluator) failedRepairs(code string, card api.Card) (count int) {
	if card == (api.Card{}) {
		return 0
	}
	for _, f := range e.findings {
		// A lost card that a reboot does not bring back is missing.
		isSame := f.Code == code || f.Code == codeLost && code == codeMissing
		if isSame && identity.SameCard(f.Card, card) && f.Cleared != nil && isWithin(f.Cleared.Time, api.Some(e.Time), recurrenceWindow) &&
			(f.Cleared.By == api.RemedyReset || f.Cleared.By == api.RemedyReboot) {
			count++
		}
	}
	return count
}

// latest returns a card's newest finding with this code, or nil.
func (e *evaluator) latest(code string, card api.Card) *api.Finding {
	return e.latestOn(code, subject{card: card})
}

func (e *evaluator) latestOn(code string, s subject) *api.Finding {
	for i := len(e.findings) - 1; i >= 0; i-- {
		if f := &e.findings[i]; f.Code == code && s.is(*f) {
			return f
		}
	}
	return nil
}

func (e *evaluator) stands(code string, card api.Card) bool {
	f := e.latest(code, card)
	return f != nil && f.Cleared == nil
}

// end clears a finding, if it stands, as one whose state is over.
func (e *evaluator) end(code string, card api.Card) {
	e.endOn(code, subject{card: card})
}

func (e *evaluator) endOn(code string, s subject) {
	if f := e.latestOn(code, s); f != nil && f.Cleared == nil {
		f.Cleared = &api.Clearance{By: api.RemedyRecovery, Time: stamp(e.Time)}
	}
}
