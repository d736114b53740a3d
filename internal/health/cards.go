package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// A card is a whole GPU in a look.
type card struct {
	api.GPU
	sample       api.Sample
	hasInstances bool
}

func (c *card) ref() api.Card { return identity.CardOf(c.Identity) }

func (c *card) isNamed() bool { return c.UUID != "" || c.PCI.Valid }

// reading makes an observation of the sample's value under a JSON key.
func (c card) reading(key, code string, holds bool, evidence string) observation {
	age := time.Duration(c.sample.OlderBySeconds[key] * float64(time.Second))
	return observation{code: code, card: c.ref(), holds: holds, time: c.sample.Time.Add(-age), isRepeat: age > 0, evidence: evidence}
}

func (l *Look) cards() (cards []card) {
	cards = slices.Grow(cards, len(l.GPUs))
	for i, g := range l.GPUs {
		if g.ParentUUID != "" {
			if len(cards) > 0 {
				cards[len(cards)-1].hasInstances = true
			}
			continue
		}
		c := card{GPU: g}
		if i < len(l.Samples) {
			c.sample = l.Samples[i]
		}
		c.Problem = cmp.Or(c.Problem, c.sample.Problem)
		cards = append(cards, c)
	}
	l.nameSilent(cards)
	l.excuse(cards)
	return cards
}

// nameSilent gives a card that could not say who it is the name that it must have.
// Blaming the wrong card is worse than naming none, so it does not guess.
func (l *Look) nameSilent(cards []card) {
	var silent []*card
	for i := range cards {
		if !cards[i].isNamed() {
			silent = append(silent, &cards[i])
		}
	}
	// The driver numbers cards in the order of the bus.
	if silent != nil && !l.Confined {
		if slots := l.unclaimedSlots(cards); len(slots) == len(silent) {
			for i, c := range silent {
				c.PCI = api.Some(slots[i].Address)
			}
		}
	}
	for i := range cards {
		c := &cards[i]
		if c.UUID != "" {
			continue
		}
		for _, saved := range l.Inventory {
			fits := c.PCI.Valid && c.PCI == saved.PCI || !c.PCI.Valid && c.Index == saved.Index && len(cards) == len(l.Inventory)
			if c.UUID == "" && fits && find(cards, api.Card{UUID: saved.UUID}) == nil {
				saved.Index = c.Index
				c.Identity = saved
			}
		}
	}
}

// excuse takes the blame off cards whose trouble is this process's, or the driver's.
func (l *Look) excuse(cards []card) {
	allHung := !slices.ContainsFunc(cards, func(c card) bool { return !is(c.Problem, api.ReasonGPUHung, api.ReasonDriverHung) })
	for i := range cards {
		switch c := &cards[i]; {
		case l.LockedOut && is(c.Problem, api.ReasonGPULost, api.ReasonDriverError, api.ReasonNoGPU):
			c.Problem = &lockedOut
		case allHung:
			c.Problem = errcode.DriverHung(c.Problem.Message)
		}
	}
}

var lockedOut = api.Problem{Code: api.ReasonDenied, Message: "this process may not open /dev/nvidiactl, which says nothing of the GPUs. " +
	"Check its permissions. A container can lose them at a 'systemctl daemon-reload', and must then be made anew."}

// unclaimedSlots lists the GPUs on the bus that the driver should have, and that are none of the cards.
// It lists none if a card that answers is not on the bus, for then the two cannot be compared.
func (l *Look) unclaimedSlots(cards []card) (slots []host.PCIDevice) {
	onBus, claimed := map[api.Optional[string]]bool{}, map[api.Optional[string]]bool{}
	for _, d := range l.PCIDevices {
		onBus[identity.PCIPrefix(d.Address)] = true
	}
	for i := range cards {
		slot := cards[i].ref().PCIPrefix
		if claimed[slot] = slot.Valid; cards[i].Problem == nil && !onBus[slot] {
			return nil
		}
	}
	for _, d := range l.PCIDevices {
		if !d.Switch && !isLent(d) && !claimed[identity.PCIPrefix(d.Address)] {
			slots = append(slots, d)
		}
	}
	return slots
}

// isLent reports whether a device was given to another driver, as for a virtual machine.
func isLent(d host.PCIDevice) bool {
	return d.Driver != "" && d.Driver != "nvidia"
}

func (l *Look) isSlotLent(prefix api.Optional[string]) bool {
	return slices.ContainsFunc(l.PCIDevices, func(d host.PCIDevice) bool {
		return !d.Switch && isLent(d) && identity.PCIPrefix(d.Address) == prefix
	})
}

func find(cards []card, wanted api.Card) *card {
	for i := range cards {
		if ref := cards[i].ref(); cards[i].isNamed() && identity.IsCard(ref, wanted) {
			return &cards[i]
		}
	}
	return nil
}
