package kernlog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// A role is what a log has shown a device to be. A later one overrules an earlier, as a GPU does its sound function.
type role int

const (
	roleUnknown role = iota
	roleOther
	roleAdapter
	roleGPU
)

// A bus is what a saved log tells of one host's PCI bus, in the place of sysfs.
type bus struct {
	roles map[identity.Address]role
	// bridges holds the first and last bus beneath each.
	bridges map[string][2]uint64
	// room is how many more entries all the log's hosts may take.
	room *int
}

func (s *scan) busOf(name string) *bus {
	if s.buses[name] == nil {
		s.buses[name] = &bus{roles: map[identity.Address]role{}, bridges: map[string][2]uint64{}, room: &s.roomOnBuses}
	}
	return s.buses[name]
}

// learn takes a line of a driver's about a device.
func (b *bus) learn(driver, device, text string) {
	if b == nil || device == "" {
		return
	}
	switch driver {
	case "nvidia":
		b.setRole(device, roleGPU)
	case "mlx5_core", "efa":
		b.setRole(device, roleAdapter)
	case "pci":
		b.learnFromScan(device, text)
	case "pcieport":
	default:
		b.setRole(device, roleOther)
	}
}

// learnFromScan reads "[10de:2330] type 00 class 0x030200" and "PCI bridge to [bus 1b-1f]".
func (b *bus) learnFromScan(device, text string) {
	if buses, ok := strings.CutPrefix(text, "PCI bridge to [bus "); ok {
		buses, _, _ = strings.Cut(buses, "]")
		from, to, _ := strings.Cut(buses, "-")
		first, firstErr := strconv.ParseUint(from, 16, 8)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 16, 8)
		if _, known := b.bridges[device]; firstErr == nil && lastErr == nil && (known || b.takeRoom()) {
			b.bridges[strings.Clone(device)] = [2]uint64{first, last}
		}
		return
	}
	ids, class, isEndpoint := strings.Cut(text, "] type 00 class 0x")
	switch {
	case !isEndpoint:
	case strings.HasPrefix(ids, "[10de:") && strings.HasPrefix(class, "03"):
		b.setRole(device, roleGPU)
	case strings.HasPrefix(ids, "[15b3:") && strings.HasPrefix(class, "02"), strings.HasPrefix(ids, "[1d0f:efa"):
		b.setRole(device, roleAdapter)
	default:
		b.setRole(device, roleOther)
	}
}

func (b *bus) setRole(device string, r role) {
	address, ok := identity.ParseAddress(device)
	if was := b.roles[address]; ok && r > was && (was != roleUnknown || b.takeRoom()) {
		b.roles[address] = r
	}
}

func (b *bus) takeRoom() bool {
	*b.room--
	return *b.room >= 0
}

// learnGPUs takes in the cards that NVIDIA's driver has named.
func (s *scan) learnGPUs(events []api.Event) {
	for name, m := range s.hosts {
		for address := range m.cards {
			s.busOf(name).setRole(address, roleGPU)
		}
	}
	for _, e := range events {
		if e.PCIPrefix.Valid && e.Kind != api.EventSXid {
			s.busOf(e.Host).setRole(e.PCIPrefix.Value, roleGPU)
		}
	}
}

// Beneath returns the GPUs and network adapters that are, or are beneath, the device that an event names.
// isKnown is false if the log does not show what is there.
func (l Log) Beneath(e api.Event) (devices []host.Device, isKnown bool) {
	b := l.buses[e.Host]
	at, ok := identity.ParseAddress(e.Device)
	if b == nil || !ok {
		return nil, false
	}
	buses, isBridge := b.bridges[e.Device]
	if !isBridge {
		r := b.roles[at]
		if r > roleOther {
			return []host.Device{{Address: e.Device, IsGPU: r == roleGPU}}, true
		}
		// What faults on the first bus is built into the CPU or the chipset.
		return nil, r == roleOther || e.Kind == api.EventIOMMUFault && at.Domain == 0 && at.Bus == 0
	}
	for address, r := range b.roles {
		if address.Domain != at.Domain || address.Bus < buses[0] || address.Bus > buses[1] {
			continue
		}
		isKnown = true
		if r > roleOther {
			devices = append(devices, host.Device{Address: address.String() + ".0", IsGPU: r == roleGPU})
		}
	}
	slices.SortFunc(devices, func(a, b host.Device) int { return cmp.Compare(a.Address, b.Address) })
	return devices, isKnown
}
