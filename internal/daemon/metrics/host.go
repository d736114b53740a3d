package metrics

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/identity"
)

// addHost adds what the host's sysfs says of the network ports, the PCIe links and the memory.
func (p *page) addHost(hardware host.Hardware, network host.Network) {
	for _, port := range network.Ports {
		l := labels{"port", port.Name, "kind", port.Kind}
		p.gauge("gpud_network_port_active", "1 if the port can carry traffic. One with no cable has 0.", truth(port.Active), l)
		p.gauge("gpud_network_port_speed_bytes_per_second", "The speed at which the port's link runs.", onlyIf(port.BitsPerSecond > 0, api.Some(port.BitsPerSecond/8)), l)
		for name, count := range port.Counters {
			p.counter("gpud_network_port_errors_total", "The port's counters of errors and of losses of its link, under their names in sysfs.", total(count), l.with("counter", name))
		}
	}
	for _, d := range hardware.Devices {
		for _, link := range d.Links {
			l := labels{"pci_prefix", identity.PCIPrefix(d.Address).Value, "reporter", link.Address}
			for severity, count := range map[string]api.Optional[uint64]{"correctable": link.Correctable, "non_fatal": link.NonFatal, "fatal": link.Fatal} {
				p.counter("gpud_pcie_aer_errors_total", "PCIe errors since the boot, of a GPU or a network adapter and of each bridge above it.",
					onlyIf(count.Valid, total(count.Value)), l.with("severity", severity))
			}
		}
	}
	for _, dimm := range hardware.DIMMs {
		for severity, count := range map[string]uint64{"correctable": dimm.Correctable, "uncorrectable": dimm.Uncorrectable} {
			p.counter("gpud_host_memory_errors_total", "Errors of the host's memory since the boot.", total(count), labels{"dimm", dimm.Name, "severity", severity})
		}
	}
}

func total(count uint64) value {
	return api.Some(float64(count))
}
