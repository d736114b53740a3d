package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// InventoryEvents lists the changes of card, VBIOS and driver. A first inventory is no change, nor is a value that could not be read.
func InventoryEvents(before, after []api.Identity, now time.Time) (events []api.Event) {
	if len(before) == 0 || slices.Equal(before, after) {
		return nil
	}
	add := func(kind api.EventKind, card api.Card, pattern string, args ...any) {
		events = append(events, NewEvent(kind, card, now, fmt.Sprintf(pattern, args...)))
	}
	differ := func(a, b api.Optional[string]) bool { return a.Valid && b.Valid && a != b }
	// The cards that answer come first, and one that is missing keeps its old version.
	if was, is := driverOf(before), driverOf(after); differ(was, is) {
		add(api.EventDriverChanged, api.Card{}, "the driver is %s, was %s", is.Value, was.Value)
	}
	gone := slices.DeleteFunc(slices.Clone(before), func(old api.Identity) bool { return indexOf(after, old.UUID) >= 0 })
	for _, id := range after {
		card := identity.CardOf(id)
		same := indexOf(before, id.UUID)
		replaced := slices.IndexFunc(gone, func(old api.Identity) bool { return id.PCI.Valid && old.PCI == id.PCI })
		switch {
		case same >= 0:
			if old := before[same]; differ(old.VBIOS, id.VBIOS) {
				add(api.EventVBIOSChanged, card, "the VBIOS is %s, was %s", id.VBIOS.Value, old.VBIOS.Value)
			}
			if old := before[same]; differ(old.PCI, id.PCI) {
				add(api.EventCardChanged, card, "%s has moved here from %s", describe(id), old.PCI.Value)
			}
		case replaced >= 0:
			add(api.EventCardChanged, card, "%s has replaced %s", describe(id), describe(gone[replaced]))
			gone = slices.Delete(gone, replaced, replaced+1)
		default:
			add(api.EventCardChanged, card, "%s has been added", describe(id))
		}
	}
	for _, old := range gone {
		add(api.EventCardChanged, identity.CardOf(old), "%s has been taken out", describe(old))
	}
	return events
}

func driverOf(inventory []api.Identity) (version api.Optional[string]) {
	for _, id := range inventory {
		version = cmp.Or(version, id.DriverVersion)
	}
	return version
}

func indexOf(inventory []api.Identity, uuid api.UUID) int {
	return slices.IndexFunc(inventory, func(id api.Identity) bool { return id.UUID == uuid })
}

// describe leaves out the serial number, which a redacted report could not find in the text.
func describe(id api.Identity) string {
	return fmt.Sprintf("%s (%s)", id.UUID, cmp.Or(id.Name.Value, "an unknown model"))
}
