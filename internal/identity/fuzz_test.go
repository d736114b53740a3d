package identity

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

func FuzzGPUName(f *testing.F) {
	for _, seed := range []string{"1", "gpu-aa", "AA22", "4E:00.0", "00000000:4e:00.0", "10001:c2:0"} {
		f.Add(seed)
	}
	cards := make([]api.GPU, 2)
	cards[0].Identity = api.Identity{Index: 0, UUID: "GPU-aa110000", PCI: api.Some("0000:4e:00.0")}
	cards[1].Identity = api.Identity{Index: 1, UUID: "GPU-aa220000", PCI: api.Some("10001:c2:00.0")}
	f.Fuzz(func(t *testing.T, name string) {
		found, err := Named(cards, []string{name})
		padded, _ := Named(cards, []string{" " + strings.ToLower(name) + "\r"})
		if (err == nil) != (len(found) == 1) || len(padded) != len(found) || err == nil && padded[0].Index != found[0].Index {
			t.Errorf("%q gave %v (%v), and padded %v", name, found, err, padded)
		}
		// The kernel log's reader must agree, or an Xid would be pinned on no card.
		address, ok := ParseAddress(name)
		again, _ := ParseAddress(address.String() + ".0")
		if ok && (again != address || PCIPrefix(address.String()+".0").Value != address.String()) {
			t.Errorf("%q gave %q, which the log's reader takes for %v", name, address, PCIPrefix(address.String()))
		}
	})
}
