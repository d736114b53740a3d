package health

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// Beneath returns the GPUs and network adapters that are, or are beneath, the device that an event names.
// isKnown is false if there is no telling what is there.
type Beneath func(api.Event) (devices []host.Device, isKnown bool)

// Locate gives each event that names a PCI device to every GPU and network adapter that it concerns,
// and drops those of other devices. Events go through it before [Attribute] and [AfterEvent].
func Locate(events []api.Event, beneath Beneath) []api.Event {
	if !slices.ContainsFunc(events, func(e api.Event) bool { return e.Device != "" }) {
		return events
	}
	located := make([]api.Event, 0, len(events))
	for _, event := range events {
		if event.Device == "" {
			located = append(located, event)
			continue
		}
		devices, isKnown := beneath(event)
		if !isKnown {
			event.Component = api.Component{Kind: api.ComponentPCIDevice, Name: event.Device}
			located = append(located, event)
		}
		for _, d := range devices {
			e := event
			switch {
			case d.IsGPU:
				e.PCIPrefix = identity.PCIPrefix(d.Address)
			case e.Kind == api.EventIOMMUFault:
				continue
			default:
				e.Component = adapterAt(d.Address)
			}
			located = append(located, e)
		}
	}
	return located
}

func adapterAt(address string) api.Component {
	return api.Component{Kind: api.ComponentNetworkAdapter, Name: address}
}

// Locate is the function of that name, by this machine's sysfs. Links train while the machine boots, so it
// drops the non-fatal PCIe errors of that time. A storm loses its rate if it ended then, or is long over.
func (s *Snapshot) Locate(events []api.Event) []api.Event {
	kept := make([]api.Event, 0, len(events))
	for _, e := range events {
		isOfBoot := e.LastSeen.Valid && s.wasBooting(e.LastSeen.Value)
		if isOfBoot && e.Kind == api.EventPCIeNonFatal {
			continue
		}
		if isOfBoot && e.Kind == api.EventPCIeCorrectable || !isWithin(e.LastSeen, api.Some(s.Time), stormOverAfter) {
			e.PerMinute = 0
		}
		kept = append(kept, e)
	}
	return Locate(kept, s.beneath)
}

func (s *Snapshot) beneath(e api.Event) (devices []host.Device, isKnown bool) {
	if s.Hardware.Ignored.Has(e.Device) {
		return nil, true
	}
	if e.Kind == api.EventAdapterFailed || e.Kind == api.EventAdapterTimeout {
		// An adapter that has failed may be gone from sysfs.
		if slices.ContainsFunc(s.Hardware.Adapters, func(a host.Adapter) bool { return a.PCI == e.Device && a.Excluded != "" }) {
			return nil, true
		}
		return []host.Device{{Address: e.Device}}, true
	}
	for _, d := range s.Hardware.Devices {
		isAbove := slices.ContainsFunc(d.Links, func(l host.Link) bool { return l.Address == e.Device })
		if isDevice(d, e.Device) || isAbove && e.Kind != api.EventIOMMUFault {
			devices = append(devices, d)
		}
	}
	// So may a GPU.
	slot := api.Card{PCIPrefix: identity.PCIPrefix(e.Device)}
	isCard := func(id api.Identity) bool { return identity.IsOn(slot, id) && !s.Hardware.Ignored.Has(id.PCI.Value) }
	if devices == nil && (slices.ContainsFunc(s.Inventory, isCard) || slices.ContainsFunc(s.GPUs, func(g api.GPU) bool { return isCard(g.Identity) })) {
		devices = append(devices, host.Device{Address: e.Device, IsGPU: true})
	}
	return devices, true
}

// isDevice takes an address, or an Arm IOMMU's name and a bus, slot and function. All of a GPU's functions share its link.
func isDevice(d host.Device, name string) bool {
	if smmu, function, isArm := strings.Cut(name, "/"); isArm {
		return d.SMMU == smmu && strings.HasSuffix(d.Address, ":"+function)
	}
	return d.Address == name || d.IsGPU && identity.PCIPrefix(d.Address) == identity.PCIPrefix(name)
}
