package identity

import (
	"slices"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestPCIPrefix(t *testing.T) {
	for address, want := range map[string]string{
		"00000000:4E:00.0": "0000:4e:00", "0000:4e:00.0": "0000:4e:00", "0000000F:01:00.0": "000f:01:00", "10001:c2:00": "10001:c2:00",
		"PCI:0000:4e:00": "0000:4e:00", "0001:00": "", "10de:2331": "", "0x24:0x72:1500": "", "4e:00.0": "", "": "",
	} {
		if got := PCIPrefix(address); got.Value != want || got.Valid != (want != "") {
			t.Errorf("PCIPrefix(%q) = %+v, want %q", address, got, want)
		}
	}
}

func TestIsOn(t *testing.T) {
	slot := api.Some("0000:4e:00")
	gpu := api.Identity{UUID: "GPU-a", PCI: api.Some("0000:4e:00.0")}
	instance := api.Identity{UUID: "MIG-b", ParentUUID: "GPU-a", PCI: gpu.PCI}
	for _, c := range []struct {
		what string
		card api.Card
		id   api.Identity
		want bool
	}{
		{"by UUID, in another slot", api.Card{UUID: "GPU-a", PCIPrefix: api.Some("0000:5e:00")}, gpu, true},
		{"another card in its slot", api.Card{UUID: "GPU-c", PCIPrefix: slot}, gpu, false},
		{"by address alone, in a log that names the host", api.Card{Host: "n1", PCIPrefix: slot}, gpu, true},
		{"a MIG instance's card", api.Card{UUID: "GPU-a"}, instance, true},
		{"the node", api.Card{}, gpu, false},
		{"the node, and a card that gave no name", api.Card{}, api.Identity{}, false},
	} {
		if got := IsOn(c.card, c.id); got != c.want {
			t.Errorf("%s: got %v", c.what, got)
		}
	}
}

func TestASerialNumberNamesItsCard(t *testing.T) {
	gpus := []api.GPU{
		{Identity: api.Identity{Index: 0, UUID: "GPU-a", Serial: api.Some("1650000000007")}},
		{Identity: api.Identity{Index: 0, UUID: "MIG-b", ParentUUID: "GPU-a", Serial: api.Some("1650000000007")}},
		{Identity: api.Identity{Index: 1, UUID: "GPU-c", Serial: api.Some("0")}},
	}
	for name, want := range map[string][]int{"1650000000007": {0}, "0": {0}, "165000000000": nil} {
		if got := Matching(gpus, name); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
