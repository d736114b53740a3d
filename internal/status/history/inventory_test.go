package history

import (
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

func TestInventoryEvents(t *testing.T) {
	// A card is "UUID/PCI/VBIOS/DRIVER", and "?" could not be read.
	inventory := func(text string) (cards []api.Identity) {
		for i, card := range strings.Fields(text) {
			parts := strings.Split(card, "/")
			read := func(at int) api.Optional[string] {
				return api.Optional[string]{Value: parts[at], Valid: parts[at] != "?"}
			}
			cards = append(cards, api.Identity{Index: i, UUID: api.UUID(parts[0]), Name: api.Some("H100"), PCI: read(1), VBIOS: read(2), DriverVersion: read(3)})
		}
		return cards
	}
	for _, c := range [][3]string{
		{"", "a/1/96/570", ""},
		{"a/1/96/570 b/2/96/570", "b/2/?/? a/1/96/570", ""},
		{"a/1/96/570 b/2/96/570", "a/1/96/580 b/2/96/580", "driver_changed: the driver is 580, was 570"},
		{"a/1/96/570 b/2/96/570", "a/1/96/570 b/2/97/570", "vbios_changed b: the VBIOS is 97, was 96"},
		{"a/1/96/570", "c/1/97/570", "card_changed c: c (H100) has replaced a (H100)"},
		{"a/1/96/570", "a/2/96/570", "card_changed a: a (H100) has moved here from 1"},
		{"a/1/96/570", "a/1/96/570 b/2/96/570", "card_changed b: b (H100) has been added"},
		{"a/1/96/570 b/2/96/570", "b/2/96/570", "card_changed a: a (H100) has been taken out"},
	} {
		var got string
		for _, e := range InventoryEvents(inventory(c[0]), inventory(c[1]), time.Now()) {
			got += strings.TrimSpace(string(e.Kind)+" "+string(e.UUID)) + ": " + e.Message
		}
		if got != c[2] {
			t.Errorf("from %q to %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
