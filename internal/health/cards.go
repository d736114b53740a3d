package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// A card is a whole GPU in a snapshot.
type card struct {
	api.GPU
	sample       api.Sample
	hasInstances bool
}

func (c *card) ref() api.Card { return identity.CardOf(c.Identity) }

func (c *card) isNamed() bool { return c.UUID != "" || c.PCI.Valid }

func areAllNamed(cards []card) bool {
	return !slices.ContainsFunc(cards, func(c card) bool { return !c.isNamed() })
}

// reading makes an observation of the sample's value under a JSON key.
func (c card) reading(key, code string, holds bool, evidence string) observation {
	age := time.Duration(c.sample.OlderBySeconds[key] * float64(time.Second))
	return observation{code: code, card: c.ref(), holds: holds, time: c.sample.Time.Add(-age), isRepeat: age > 0, evidence: evidence}
}

func (s *Snapshot) cards() (cards []card) {
	cards = slices.Grow(cards, len(s.GPUs))
	for i, g := range s.GPUs {
		if g.ParentUUID != "" {
			if len(cards) > 0 {
				cards[len(cards)-1].hasInstances = true
			}
			continue
		}
		c := card{GPU: g}
		if i < len(s.Samples) {
			c.sample = s.Samples[i]
		}
		c.Problem = cmp.Or(c.Problem, c.sample.Problem)
		cards = append(cards, c)
	}
	s.identifyUnnamed(cards)
	s.reassignProblems(cards)
	return cards
}

// identifyUnnamed gives a card that could not say who it is the name that it must have.
// Blaming the wrong card is worse than naming none, so it does not guess.
func (s *Snapshot) identifyUnnamed(cards []card) {
	var unnamed []*card
	for i := range cards {
		if !cards[i].isNamed() {
			unnamed = append(unnamed, &cards[i])
		}
	}
	// The driver numbers cards in the order of the bus.
	if unnamed != nil && !s.Confined {
		if slots := s.unclaimedSlots(cards); len(slots) == len(unnamed) {
			for i, c := range unnamed {
				c.PCI = api.Some(slots[i].Address)
			}
		}
	}
	for i := range cards {
		if cards[i].UUID == "" {
			s.identifyByInventory(&cards[i], cards)
		}
	}
}

func (s *Snapshot) identifyByInventory(c *card, cards []card) {
	for _, saved := range s.Inventory {
		fits := c.PCI.Valid && c.PCI == saved.PCI || !c.PCI.Valid && c.Index == saved.Index && len(cards) == len(s.Inventory)
		if c.UUID == "" && fits && find(cards, api.Card{UUID: saved.UUID}) == nil {
			saved.Index = c.Index
			c.Identity = saved
		}
	}
}

// reassignProblems takes the blame off cards whose problem is this process's, or the driver's.
func (s *Snapshot) reassignProblems(cards []card) {
	problems := make([]*api.Problem, len(cards))
	for i, c := range cards {
		problems[i] = c.Problem
		if s.LockedOut && hasCode(c.Problem, api.ReasonGPULost, api.ReasonDriverError, api.ReasonNoGPU) {
			problems[i] = &lockedOut
		}
	}
	ExcuseIfAllHung(problems)
	for i := range cards {
		cards[i].Problem = problems[i]
	}
}

var lockedOut = api.Problem{Code: api.ReasonDenied, Message: "this process may not open /dev/nvidiactl, which says nothing of the GPUs. " +
	"Check its permissions. A container can lose them at a 'systemctl daemon-reload', and must then be created again."}

// unclaimedSlots lists the GPUs on the bus that the driver should have, and that are none of the cards.
// It lists none if a card that answers is not on the bus, for then the two cannot be compared.
func (s *Snapshot) unclaimedSlots(cards []card) (slots []host.PCIDevice) {
	onBus := map[api.Optional[string]]bool{}
	claimed := map[api.Optional[string]]bool{}
	for _, d := range s.PCIDevices {
		onBus[identity.PCIPrefix(d.Address)] = true
	}
	for i := range cards {
		slot := cards[i].ref().PCIPrefix
		claimed[slot] = slot.Valid
		if cards[i].Problem == nil && !onBus[slot] {
			return nil
		}
	}
	for _, d := range s.PCIDevices {
		if !d.Switch && !isPassedThrough(d) && !claimed[identity.PCIPrefix(d.Address)] {
			slots = append(slots, d)
		}
	}
	return slots
}

// isPassedThrough reports whether a device was given to another driver, as for a virtual machine.
func isPassedThrough(d host.PCIDevice) bool {
	return d.Driver != "" && d.Driver != "nvidia"
}

func (s *Snapshot) isSlotPassedThrough(prefix api.Optional[string]) bool {
	return slices.ContainsFunc(s.PCIDevices, func(d host.PCIDevice) bool {
		return !d.Switch && isPassedThrough(d) && identity.PCIPrefix(d.Address) == prefix
	})
}

// cardAt returns the card at a PCI address, or nil.
func cardAt(cards []card, address string) *card {
	return find(cards, api.Card{PCIPrefix: identity.PCIPrefix(address)})
}

func find(cards []card, wanted api.Card) *card {
	for i := range cards {
		if ref := cards[i].ref(); cards[i].isNamed() && identity.IsCard(ref, wanted) {
			return &cards[i]
		}
	}
	return nil
}
