package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
)

// While a card cannot be read, the inventory says which one is in its slot. Cards may have been moved since.

// correctInventory goes by the driver's own report of which card it has lost at an address.
func (s *Snapshot) correctInventory(findings []api.Finding) {
	if s.Confined {
		return // the card may be another's
	}
	for _, f := range findings {
		if f.Code != codeLost || f.Cleared != nil || f.UUID == "" || !f.PCIPrefix.Valid {
			continue
		}
		isThere := func(id api.Identity) bool { return id.UUID != "" && identity.CardOf(id).PCIPrefix == f.PCIPrefix }
		isRight := func(id api.Identity) bool { return isThere(id) && id.UUID == f.UUID }
		slot := slices.IndexFunc(s.PCIDevices, func(d host.PCIDevice) bool { return identity.PCIPrefix(d.Address) == f.PCIPrefix })
		if slot < 0 || slices.ContainsFunc(s.Inventory, isRight) || slices.ContainsFunc(s.GPUs, func(g api.GPU) bool { return isThere(g.Identity) }) {
			continue
		}
		lost := api.Identity{Index: -1, UUID: f.UUID, PCI: api.Some(s.PCIDevices[slot].Address)}
		if f.Serial != "" {
			lost.Serial = api.Some(f.Serial)
		}
		s.Inventory = append(slices.DeleteFunc(slices.Clone(s.Inventory), isThere), lost)
	}
}

// withoutConflictingUUID leaves an event only its address, if its card has a finding of this boot at another.
// One of the two names is the inventory's, and two cards' faults must not be counted as one.
func withoutConflictingUUID(findings []api.Finding, event api.Event) api.Event {
	isElsewhere := func(f api.Finding) bool {
		return f.UUID == event.UUID && f.PCIPrefix.Valid && f.PCIPrefix != event.PCIPrefix && f.Cleared == nil && !OutlastsReboot(f)
	}
	if event.UUID != "" && event.PCIPrefix.Valid && event.Xid.Value != kernlog.XidLost && slices.ContainsFunc(findings, isElsewhere) {
		event.UUID = ""
		event.Serial = ""
	}
	return event
}

// placeFindings gives this boot's events to the card that proves to be at their address, if they were
// attributed to none, or to one that has not been read in this boot.
func (e *evaluator) placeFindings() {
	var moved []api.Finding
	for i, f := range e.findings {
		_, wasRead := e.state.Cards[f.UUID]
		if wasRead || f.Cleared != nil || OutlastsReboot(f) || slices.Contains(f.ClearsOn, api.RemedyRecovery) || f.Component.Kind != "" {
			continue
		}
		c := find(e.cards, api.Card{PCIPrefix: f.PCIPrefix})
		switch {
		case c == nil || !e.isFresh(*c) || c.UUID == f.UUID:
		case f.UUID == "":
			e.findings[i].Card = c.ref()
		default:
			e.findings[i].Cleared = &api.Clearance{By: api.RemedyRecovery, Time: stamp(e.Time), Note: "it was another card's"}
			f.Card = c.ref()
			moved = append(moved, f)
		}
	}
	// Only now, since two cards may each have had the other's.
	for _, f := range moved {
		isSame := func(other api.Finding) bool { return other.Cleared == nil && identity.SameFinding(other, f) }
		if i := slices.IndexFunc(e.findings, isSame); i >= 0 {
			absorb(&e.findings[i], f)
		} else {
			e.findings = append(e.findings, f)
		}
	}
}
