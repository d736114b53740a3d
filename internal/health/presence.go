package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// cardFaults are the problems in reading a card that are that card's fault. Each is the code of its finding.
var cardFaults = []api.Reason{api.ReasonGPULost, api.ReasonGPUHung, api.ReasonResetRequired, api.ReasonPowerCables}

// checkProblem looks at whether a card answers at all.
func (e *evaluator) checkProblem(c card) {
	for _, reason := range cardFaults {
		code := string(reason)
		if e.Problem == nil && hasCode(c.Problem, reason) {
			e.observe(observation{code: code, card: c.ref(), holds: true, time: e.Time, evidence: c.Problem.Message})
		} else if e.isFresh(c) {
			e.observe(observation{code: code, card: c.ref(), time: c.sample.Time})
		}
	}
}

// IsHungInNVML reports whether a finding says that reading its card hangs. One that a self-test raised does not.
func IsHungInNVML(f api.Finding) bool {
	return f.Code == codeHung && slices.Contains(f.ClearsOn, api.RemedyRecovery)
}

// counted returns the cards that the driver has now, if it has said.
func (s *Snapshot) counted(cards []card) (_ []card, known bool) {
	if hasCode(s.Problem, api.ReasonNoGPU) {
		return nil, !s.LockedOut
	}
	if s.Problem != nil || s.LockedOut {
		return nil, false
	}
	return cards, len(cards) > 0
}

// checkPresence compares the driver's cards with the bus, the inventory and the expected count.
func (e *evaluator) checkPresence() {
	cards, known := e.counted(e.cards)
	if known || hasCode(e.Problem, api.ReasonNoDriver) && !e.justBooted() {
		found := len(cards)
		e.observe(observation{
			code: codeTooFew, holds: found < e.ExpectGPUs, time: e.Time,
			evidence: fmt.Sprintf("found %s of the %d expected", format.Count(found, "GPU"), e.ExpectGPUs),
		})
	}
	if !known || !areAllNamed(cards) {
		return
	}
	missing := e.missing(cards)
	for _, f := range e.findings {
		isStill := func(o observation) bool {
			return identity.SameCard(o.card, f.Card) || f.PCIPrefix.Valid && o.card.PCIPrefix == f.PCIPrefix
		}
		canTell := !e.Confined || find(cards, f.Card) != nil
		if f.Code == codeMissing && canTell && !slices.ContainsFunc(missing, isStill) {
			e.observe(observation{code: codeMissing, card: f.Card, time: e.Time})
		}
	}
	// A card that is too old for the driver, such as one for a display, has a milder finding. The
	// message for a legacy card has no address, so it serves only if there is one for each card in question.
	isUnexplained := func(o observation) bool { return o.card.UUID == "" && e.timesUnsupported(o.card) == 0 }
	unexplained := slices.DeleteFunc(slices.Clone(missing), func(o observation) bool { return !isUnexplained(o) })
	areAllLegacy := len(unexplained) <= e.timesUnsupported(api.Card{})
	for _, o := range missing {
		o.holds = o.card.UUID != "" || isUnexplained(o) && !areAllLegacy
		e.observe(o)
	}
}

// timesUnsupported counts how often the loaded driver has rejected a card.
func (e *evaluator) timesUnsupported(card api.Card) int {
	f := e.latest(string(api.EventUnsupportedGPU), card)
	if f == nil || f.Cleared != nil && f.Cleared.By != api.RemedyAck {
		return 0
	}
	return f.Count
}

func (s *Snapshot) missing(cards []card) (missing []observation) {
	add := func(card api.Card, evidence string) {
		missing = append(missing, observation{code: codeMissing, card: card, holds: true, time: s.Time, evidence: evidence})
	}
	var unclaimed []host.PCIDevice
	if !s.Confined { // or the machine's other cards would be among them
		unclaimed = s.unclaimedSlots(cards)
	}
	for _, slot := range unclaimed {
		card := api.Card{PCIPrefix: identity.PCIPrefix(slot.Address)}
		if i := slices.IndexFunc(s.Inventory, func(id api.Identity) bool { return identity.IsCard(identity.CardOf(id), card) }); i >= 0 {
			card = identity.CardOf(s.Inventory[i])
		}
		add(card, slot.Address+" is on the PCI bus, but the driver does not list it")
	}
	for _, id := range s.departed(cards) {
		if card := identity.CardOf(id); !slices.ContainsFunc(missing, func(o observation) bool { return identity.SameCard(o.card, card) }) {
			add(card, fmt.Sprintf("%s was at %s, and the driver no longer lists it", id.UUID, cmp.Or(id.PCI.Value, "an unknown address")))
		}
	}
	return missing
}

// departed lists the inventory's cards that are gone, with no other in their place.
func (s *Snapshot) departed(cards []card) (departed []api.Identity) {
	kept := 0
	listed := make(map[api.UUID]bool, len(cards))
	for i := range cards {
		listed[cards[i].UUID] = true
	}
	for _, id := range s.Inventory {
		slot := api.Card{PCIPrefix: identity.CardOf(id).PCIPrefix}
		if s.isSlotPassedThrough(slot.PCIPrefix) || s.Confined && !slices.Contains(s.Seen, id.UUID) {
			continue
		}
		kept++
		if id.UUID != "" && listed[id.UUID] {
			continue
		}
		successor := find(cards, slot)
		// A card that only moved here, as when the bus is numbered anew, replaces nothing.
		isReplaced := successor != nil && !slices.ContainsFunc(s.Inventory, func(old api.Identity) bool { return old.UUID == successor.UUID })
		if find(cards, identity.CardOf(id)) == nil && !isReplaced {
			departed = append(departed, id)
		}
	}
	if len(cards) >= kept {
		return nil // a virtual machine may come back with other cards at other addresses
	}
	return departed
}

// NextInventory returns the cards to expect from now on: those of the snapshot, and those
// that are gone until that is acknowledged. Give it the findings that [AfterSnapshot] returned.
func NextInventory(findings []api.Finding, snapshot Snapshot) (inventory []api.Identity) {
	snapshot.correctInventory(findings)
	cards, known := snapshot.counted(snapshot.cards())
	if !known || !areAllNamed(cards) {
		return snapshot.Inventory
	}
	for _, c := range cards {
		if c.UUID != "" {
			inventory = append(inventory, c.Identity)
		}
	}
	e := evaluator{findings: findings}
	for _, id := range snapshot.departed(cards) {
		if f := e.latest(codeMissing, identity.CardOf(id)); f == nil || f.Cleared == nil || f.Cleared.By != api.RemedyAck {
			inventory = append(inventory, id)
		}
	}
	return inventory
}
