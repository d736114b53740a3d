package host

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// managementAddresses lists the PCI functions beneath the interface of the default route.
func managementAddresses() []string {
	// A container has routes of its own. Those of the first process are the host's.
	routes := func(name string) string {
		if table := read(Path("proc/1/net", name)); table != "" {
			return table
		}
		return read(Path("proc/net", name))
	}
	name := cmp.Or(defaultInterface(routes("route")), defaultInterfaceIPv6(routes("ipv6_route")))
	if name == "" {
		return nil
	}
	const deepest = 4 // a bridge on a VLAN on a bond
	return addressesBeneath(name, deepest)
}

func addressesBeneath(name string, depth int) (addresses []string) {
	dir := Path("sys/class/net", name)
	if address := addressOf(dir + "/device"); address != "" {
		addresses = append(addresses, address)
	}
	for _, entry := range list(dir) {
		if lower, ok := strings.CutPrefix(entry, "lower_"); ok && depth > 0 {
			addresses = append(addresses, addressesBeneath(lower, depth-1)...)
		}
	}
	return addresses
}

// defaultInterface takes the route with the lowest metric, since each RoCE port may have a default route too.
func defaultInterface(table string) (name string) {
	const destination, metric, mask = 1, 6, 7
	lowest := uint64(math.MaxUint64)
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= mask || fields[destination] != "00000000" || fields[mask] != "00000000" {
			continue
		}
		if cost, err := strconv.ParseUint(fields[metric], 10, 32); err == nil && cost < lowest {
			lowest = cost
			name = fields[0]
		}
	}
	return name
}

func defaultInterfaceIPv6(table string) (name string) {
	const prefixLength, metric, device = 1, 5, 9
	lowest := uint64(math.MaxUint64)
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= device || fields[prefixLength] != "00" || fields[device] == "lo" {
			continue
		}
		if cost, err := strconv.ParseUint(fields[metric], 16, 32); err == nil && cost < lowest {
			lowest = cost
			name = fields[device]
		}
	}
	return name
}
