package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
)

// judgeProblem looks at whether a card answers at all.
func (j *judge) judgeProblem(c card) {
	for _, code := range []string{codeLost, codeHung, codeResetRequired, codePowerCables} {
		if j.Problem == nil && is(c.Problem, api.Reason(code)) {
			j.observe(observation{code: code, card: c.ref(), holds: true, time: j.Time, evidence: c.Problem.Message})
		} else if j.isFresh(c) {
			j.observe(observation{code: code, card: c.ref(), time: c.sample.Time})
		}
	}
}

// counted returns the cards that the driver has now, if it has said.
func (l *Look) counted(cards []card) (_ []card, known bool) {
	if is(l.Problem, api.ReasonNoGPU) {
		return nil, !l.LockedOut
	}
	if l.Problem != nil || l.LockedOut {
		return nil, false
	}
	return cards, len(cards) > 0
}

// judgePresence compares the driver's cards with the bus, the inventory and the expected count.
func (j *judge) judgePresence() {
	cards, known := j.counted(j.cards)
	if known || is(j.Problem, api.ReasonNoDriver) && !j.justBooted() {
		found := len(cards)
		j.observe(observation{
			code: codeTooFew, holds: found < j.ExpectGPUs, time: j.Time,
			evidence: fmt.Sprintf("found %s of the %d expected", format.Count(found, "GPU"), j.ExpectGPUs),
		})
	}
	if !known || j.Confined || slices.ContainsFunc(cards, func(c card) bool { return !c.isNamed() }) {
		return
	}
	missing := j.missing(cards)
	for _, f := range j.findings {
		isStill := func(o observation) bool {
			return identity.SameCard(o.card, f.Card) || f.PCIPrefix.Valid && o.card.PCIPrefix == f.PCIPrefix
		}
		if f.Code == codeMissing && !slices.ContainsFunc(missing, isStill) {
			j.observe(observation{code: codeMissing, card: f.Card, time: j.Time})
		}
	}
	for _, o := range missing {
		// A card that is too old for the driver, such as one for a display, has a milder finding.
		old := j.latest(string(api.EventUnsupportedGPU), o.card)
		o.holds = old == nil || old.Cleared != nil && old.Cleared.By != api.RemedyAck || o.card.UUID != ""
		j.observe(o)
	}
}

func (l *Look) missing(cards []card) (missing []observation) {
	add := func(card api.Card, evidence string) {
		missing = append(missing, observation{code: codeMissing, card: card, holds: true, time: l.Time, evidence: evidence})
	}
	for _, slot := range l.unclaimedSlots(cards) {
		card := api.Card{PCIPrefix: identity.PCIPrefix(slot.Address)}
		if i := slices.IndexFunc(l.Inventory, func(id api.Identity) bool { return identity.IsCard(identity.CardOf(id), card) }); i >= 0 {
			card = identity.CardOf(l.Inventory[i])
		}
		add(card, slot.Address+" is on the PCI bus, but the driver does not list it")
	}
	for _, id := range l.departed(cards) {
		if card := identity.CardOf(id); !slices.ContainsFunc(missing, func(o observation) bool { return identity.SameCard(o.card, card) }) {
			add(card, fmt.Sprintf("%s was at %s, and the driver no longer lists it", id.UUID, cmp.Or(id.PCI.Value, "an unknown address")))
		}
	}
	return missing
}

// departed lists the inventory's cards that are gone, with no other in their stead.
func (l *Look) departed(cards []card) (departed []api.Identity) {
	kept, listed := 0, make(map[api.UUID]bool, len(cards))
	for i := range cards {
		listed[cards[i].UUID] = true
	}
	for _, id := range l.Inventory {
		slot := api.Card{PCIPrefix: identity.CardOf(id).PCIPrefix}
		if l.isSlotLent(slot.PCIPrefix) {
			continue
		}
		if kept++; id.UUID != "" && listed[id.UUID] {
			continue
		}
		successor := find(cards, slot)
		// A card that only moved here, as when the bus is numbered anew, replaces nothing.
		isReplaced := successor != nil && !slices.ContainsFunc(l.Inventory, func(old api.Identity) bool { return old.UUID == successor.UUID })
		if find(cards, identity.CardOf(id)) == nil && !isReplaced {
			departed = append(departed, id)
		}
	}
	if len(cards) >= kept {
		return nil // a virtual machine may come back with other cards at other addresses
	}
	return departed
}

// NextInventory returns the cards to expect from now on: those of the look, and those
// that are gone until that is acknowledged. Give it the findings that [AfterLook] returned.
func NextInventory(findings []api.Finding, look Look) (inventory []api.Identity) {
	cards, known := look.counted(look.cards())
	if !known || slices.ContainsFunc(cards, func(c card) bool { return !c.isNamed() }) {
		return look.Inventory
	}
	for _, c := range cards {
		if c.UUID != "" {
			inventory = append(inventory, c.Identity)
		}
	}
	j := judge{findings: findings}
	for _, id := range look.departed(cards) {
		if f := j.latest(codeMissing, identity.CardOf(id)); !look.Confined && (f == nil || f.Cleared == nil || f.Cleared.By != api.RemedyAck) {
			inventory = append(inventory, id)
		}
	}
	return inventory
}
