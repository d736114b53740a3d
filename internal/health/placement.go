package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// While a card cannot be read, the inventory says which one is in its slot. Cards may have been moved since.

// correctInventory believes the driver's own word of which card it has lost at an address.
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

// placeFindings gives this boot's events to the card that proves to be at their address, if they were
// put down to none, or to one that has not been read in this boot.
func (e *evaluator) placeFindings() {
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
			e.findings = Merge(e.findings, []api.Finding{f})
		}
	}
}
