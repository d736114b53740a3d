// Package identity decides which card a UUID, a PCI address or a user's name for it stands for.
package identity

import (
	"cmp"

	"github.com/gpud/gpud/api"
)

// CardOf returns the physical card, even for a MIG instance, which may be gone tomorrow.
func CardOf(id api.Identity) api.Card {
	return api.Card{UUID: cmp.Or(id.ParentUUID, id.UUID), PCIPrefix: PCIPrefix(id.PCI.Value), Serial: id.Serial.Value}
}

// IsNamed reports whether a card has a UUID or an address. The node as a whole has neither.
func IsNamed(card api.Card) bool {
	return card.UUID != "" || card.PCIPrefix.Valid
}

// SameCard goes by UUID where both have one, since a slot can get another card. Two that
// name no card are the same if they are of one host.
func SameCard(a, b api.Card) bool {
	if a.UUID != "" && b.UUID != "" {
		return a.UUID == b.UUID
	}
	return a.PCIPrefix == b.PCIPrefix && a.Host == b.Host && (a.PCIPrefix.Valid || a.UUID == b.UUID)
}

// IsCard reports whether a finding's or an event's card is a card of this machine, whatever a log calls the host.
func IsCard(ours, card api.Card) bool {
	ours.Host = card.Host
	return IsNamed(card) && SameCard(ours, card)
}

// IsOn reports whether a finding's or an event's card is this GPU, or the card of this MIG instance.
func IsOn(card api.Card, id api.Identity) bool {
	return IsCard(CardOf(id), card)
}

// IndexOf returns the index of a finding's or an event's card, if it is among these GPUs.
func IndexOf(card api.Card, gpus []api.Identity) api.Optional[int] {
	for _, id := range gpus {
		if IsOn(card, id) {
			return api.Some(id.Index)
		}
	}
	return api.Optional[int]{}
}

// SameDevice tells MIG instances from their card and from each other. It goes by UUID
// where both have one, since indices shift when a card is lost.
func SameDevice(a, b api.Identity) bool {
	if a.UUID != "" && b.UUID != "" {
		return a.UUID == b.UUID
	}
	return a.Index == b.Index && a.ParentUUID == b.ParentUUID
}

// SameFinding reports whether two findings are of one fault, and have one subject.
func SameFinding(a, b api.Finding) bool {
	return a.Code == b.Code && a.Component == b.Component && SameCard(a.Card, b.Card)
}
