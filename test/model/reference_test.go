package model

import (
	"fmt"
	"maps"
	"slices"
)

// This file is the reference model. It imports nothing of gpud's.
//
// A fault stands from when gpud first has it in sight until something that clears it happens.
// Nothing else is ever shown. Each exception is marked "Allowance", and lets gpud give either answer.
// Its first answer from a card's readings then binds it, so all commands must agree.

// rules says where each fault shows, and what clears it.
var rules = map[string]struct{ inLog, inReadings, byReset, byReboot, byAck bool }{
	"xid_48":            {inLog: true, byReset: true, byReboot: true, byAck: true},
	"xid_119":           {inLog: true, byReset: true, byReboot: true, byAck: true},
	"xid_64":            {inLog: true, byReboot: true, byAck: true},
	"gpu_lost":          {inLog: true, byReboot: true, byAck: true},
	"uncorrectable_ecc": {inReadings: true, byReset: true, byReboot: true, byAck: true},
	"row_remap_failed":  {inReadings: true},
	"wrong_result":      {byAck: true},
	// These two are not critical.
	"uncured_fault": {byAck: true},
	"xid_13":        {inLog: true, byReset: true, byReboot: true, byAck: true},
}

func isCritical(code string) bool {
	return code != "uncured_fault" && code != "xid_13"
}

var faultOfStep = map[string]string{
	"xid48": "xid_48", "xid119": "xid_119", "xid64": "xid_64", "xid13": "xid_13", "lose": "gpu_lost", "ecc": "uncorrectable_ecc", "remap": "row_remap_failed",
}

type answer int

const (
	no answer = iota
	either
	yes
)

type fault struct {
	stands answer
	// isUnseen is set from when it happens until gpud has had it in sight.
	isUnseen bool
	// isQueued is set if only a frozen daemon's sensor can still know of it.
	isQueued bool
	// isDated is set if gpud has read the card since it last happened, and so can tell that a later reset is later.
	isDated bool
	// isCured is set from such a reset until gpud reads the card again.
	isCured bool
	// wasRepaired is set once a reset or a reboot has followed it.
	wasRepaired, hasRelapsed bool
}

type reference struct {
	*world
	faults map[*card]map[string]*fault
	// isMoved is set from when a card is put in a slot until gpud has read it there.
	isMoved map[*card]bool
	// hasInventory is set once a daemon has read the cards. Commands keep no record of a healthy node.
	hasInventory bool
	// hasLostNames is set once the log has lost the name of a card of which gpud had no record.
	hasLostNames bool
}

func newReference(w *world) *reference {
	r := &reference{world: w, faults: map[*card]map[string]*fault{}, isMoved: map[*card]bool{}}
	for _, c := range append(w.slots[:], w.spare) {
		r.faults[c] = map[string]*fault{}
		for code := range rules {
			r.faults[c][code] = &fault{}
		}
	}
	return r
}

// allows reports whether a step can happen, and gpud could know whose fault it is.
func (r *reference) allows(s step) bool {
	// Allowance: until gpud has a record of which card is in a slot, it has only the one line in which the driver names it.
	// A card may never be read again after a loss or an Xid 64, which count beyond a reboot. So that line lasts until they are seen.
	needsLine := func(c *card) bool {
		return r.isUnknown(c) && (r.faults[c]["gpu_lost"].isUnseen || r.faults[c]["xid_64"].isUnseen)
	}
	switch c := r.slots[s.slot]; {
	case s.kind == "wrap" && slices.ContainsFunc(r.slots[:], needsLine):
		return false
	case (s.kind == "lose" || s.kind == "xid64") && r.isUnknown(c) && c.isNamedInLog:
		return false
	}
	return r.world.allows(s)
}

func (r *reference) isUnknown(c *card) bool {
	return !r.hasInventory || r.isMoved[c]
}

// take has the world take a step, and follows it.
func (r *reference) take(s step) {
	before := r.slots
	r.apply(s)
	for slot, c := range r.slots {
		r.isMoved[c] = r.isMoved[c] || c != before[slot]
	}
	c := r.slots[s.slot]
	if code := faultOfStep[s.kind]; code != "" {
		f := r.faults[c][code]
		*f = fault{stands: f.stands, isUnseen: true, isQueued: f.isQueued, wasRepaired: f.wasRepaired, hasRelapsed: f.wasRepaired}
		for _, faults := range r.faults {
			// Allowance: a fault that was only ever known by its slot may count as an earlier one of the next card there.
			f.hasRelapsed = f.hasRelapsed || r.hasLostNames && faults[code].wasRepaired
		}
	}
	switch s.kind {
	case "status", "select", "selftest", "miscompute":
		r.look()
		if c.miscomputes && !c.isLost {
			r.faults[c]["wrong_result"].stands = yes
		}
	case "ack":
		r.look()
		r.ack(c)
	case "ackall":
		r.look()
		r.ackAll()
	case "reset":
		r.reset(c)
	case "reload":
		r.reset(r.slots[:]...)
	case "reboot", "swap", "exchange":
		r.reboot()
	case "wrap":
		r.wrap()
	case "thaw", "kill":
		r.dequeue()
	}
	if r.daemon == running {
		r.look()
		r.hasInventory = r.hasInventory || !r.isPaused
	}
}

func (r *reference) isReadable(c *card) bool {
	return !r.isPaused && !c.isLost
}

// look is gpud reading the log and, unless it is paused, the cards.
func (r *reference) look() {
	for _, c := range r.slots {
		r.isMoved[c] = r.isMoved[c] && !r.isReadable(c)
		for code, f := range r.faults[c] {
			if f.isUnseen && (rules[code].inLog || r.isReadable(c)) {
				f.stands = yes
				f.isUnseen = false
			}
			if r.isReadable(c) {
				if f.isCured {
					f.stands = no
				}
				f.isCured = false
				f.isDated = f.stands == yes && isCritical(code) // a command keeps no record of the rest
			}
		}
		if c.isLost && !r.isPaused {
			r.faults[c]["gpu_lost"].stands = yes // even after an ack
		}
	}
}

func (r *reference) ack(cards ...*card) {
	for _, c := range cards {
		for code, f := range r.faults[c] {
			if rules[code].byAck {
				f.stands = no
			}
		}
	}
	r.look()
}

func (r *reference) ackAll() {
	if !r.isBlind() {
		r.ack(r.slots[:]...)
		return
	}
	// Allowance: it clears what is shown, and see isBlind.
	for _, faults := range r.faults {
		for code, f := range faults {
			if rules[code].byAck {
				f.stands = min(f.stands, either)
			}
		}
	}
}

// isBlind is true in a pause that has kept gpud from reading cards that were moved.
// Allowance: it cannot know which cards are there, and may go by those of before. No card is healthy or given out then.
func (r *reference) isBlind() bool {
	return r.isPaused && (r.isMoved[r.slots[0]] || r.isMoved[r.slots[1]])
}

func (r *reference) reset(cards ...*card) {
	for _, c := range cards {
		for code, f := range r.faults[c] {
			if !rules[code].byReset || f.stands == no && !f.isUnseen {
				continue
			}
			// Allowance: a reset is not announced, so a fault that gpud cannot show to be older may stay.
			// So may one that came back after a repair, whose advice may now be to replace the card.
			// One that was seen in the pause counts as having come back.
			f.hasRelapsed = f.hasRelapsed || r.isPaused && !f.isDated && !f.isCured
			f.isCured = f.isCured || f.isDated && !f.hasRelapsed
			f.stands = either
			f.isUnseen = false
			f.wasRepaired = true
		}
	}
}

func (r *reference) reboot() {
	for _, faults := range r.faults {
		uncured := faults["uncured_fault"]
		uncured.stands = max(uncured.stands, faults["xid_64"].stands)
		for code, f := range faults {
			if f.hasRelapsed && isCritical(code) {
				// Allowance: the model does not follow how the advice grows, which decides this warning.
				uncured.stands = max(uncured.stands, min(f.stands, either))
			}
			if rules[code].byReboot {
				*f = fault{wasRepaired: f.wasRepaired || f.stands != no}
			}
		}
	}
}

func (r *reference) wrap() {
	for _, c := range r.slots {
		r.hasLostNames = r.hasLostNames || c.isNamedInLog && r.isUnknown(c)
		for code, f := range r.faults[c] {
			if f.isUnseen && rules[code].inLog {
				// Allowance: the line was overwritten before gpud had read it. Only NVML may yet tell of it.
				f.stands = max(f.stands, either)
				f.isUnseen = false
				f.isQueued = r.daemon == frozen
			}
		}
	}
}

// dequeue lets NVML tell of an Xid that no ack can have been for.
func (r *reference) dequeue() {
	for _, c := range r.slots {
		for _, f := range r.faults[c] {
			if f.isQueued && r.daemon == running {
				f.stands = max(f.stands, either)
			}
			f.isQueued = false
		}
	}
}

// expected is whether a fault must be shown now.
func (r *reference) expected(c *card, code string) answer {
	stands := r.faults[c][code].stands
	isState := code == "row_remap_failed" || code == "gpu_lost" && r.isPaused
	if r.isBlind() && !rules[code].byReboot {
		return min(stands, either)
	}
	if c == r.spare {
		return no // its faults have left with it
	}
	if isState && !r.isReadable(c) {
		// Allowance: what each reading shows anew need not be shown while the card cannot be read. The card is not healthy then.
		return min(stands, either)
	}
	return stands
}

// checkFindings takes the codes that a status shows for a card.
func (r *reference) checkFindings(c *card, shown []string) error {
	if r.isBlind() && r.hasLostNames {
		return nil // Allowance: nothing says whose a fault is until the pause ends, and all is checked then.
	}
	for _, code := range shown {
		if r.faults[c][code] == nil || r.expected(c, code) == no {
			return fmt.Errorf("card %s is blamed for %s", c.name, code)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(rules)) {
		f, isShown := r.faults[c][code], slices.Contains(shown, code)
		switch {
		case code == "xid_13":
		case r.expected(c, code) == yes && !isShown:
			return fmt.Errorf("card %s's %s is forgotten", c.name, code)
		case f.stands == either && c != r.spare && r.isReadable(c) && r.daemon != frozen:
			f.stands = map[bool]answer{true: yes, false: no}[isShown]
		}
	}
	return nil
}

// checkUse takes whether a command has refused a card, or called it unhealthy.
func (r *reference) checkUse(c *card, isRefused bool) error {
	want := no
	for code := range rules {
		if isCritical(code) {
			want = max(want, r.expected(c, code))
		}
	}
	switch {
	case want == yes && !isRefused:
		return fmt.Errorf("card %s has a critical fault, and is passed", c.name)
	case want == no && isRefused:
		return fmt.Errorf("card %s has no critical fault, and is refused", c.name)
	}
	return nil
}
