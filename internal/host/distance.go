package host

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// A Place is where a device lies in the PCI tree. The zero value is nowhere known.
type Place struct {
	// above starts with the host bridge, and ends with the device's slot.
	above []string
	// numaNode is -1 if the kernel does not say.
	numaNode int
}

// PlaceOf finds a device by its address.
func PlaceOf(address string) Place {
	bridges, top := bridgesAbove(deviceDir(address))
	if address == "" || !strings.HasPrefix(filepath.Base(top), "pci") {
		return Place{}
	}
	p := Place{numaNode: -1}
	for _, dir := range append(bridges, top) {
		p.above = append(p.above, filepath.Base(dir))
	}
	slices.Reverse(p.above)
	if node, known := NUMANode(address); known {
		p.numaNode = node
	}
	return p
}

// RouteTo is empty if either place is not known.
func (p Place) RouteTo(other Place) api.Route {
	shared := 0
	for shared < min(len(p.above), len(other.above)) && p.above[shared] == other.above[shared] {
		shared++
	}
	switch {
	case p.above == nil, other.above == nil:
		return ""
	case shared == 0 && p.numaNode != other.numaNode:
		return api.RouteSys
	case shared == 0:
		return api.RouteNode
	case shared == 1:
		return api.RoutePHB
	case max(len(p.above), len(other.above)) <= shared+1: // each is on a port of the switch that they share
		return api.RoutePIX
	}
	return api.RoutePXB
}
