package checks

import (
	"slices"

	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/host"
)

// A route is what sysfs shows of the way from a card to the CPU.
type route struct {
	// slot is the best that the card's slot can do. It is zero if that is hidden.
	slot nvml.Link
	// narrowest is the card's link as it is, or else the best that a slower hop above it can do.
	narrowest nvml.Link
	// isWhole is set if there can be no hop but those that are shown.
	isWhole bool
}

// routeOf takes the card's link, and the rate that copies have reached. A virtual machine's
// ports may be made up, so none is believed against those two.
func routeOf(ports []host.PCIePort, link nvml.Link, reached float64) route {
	r := route{narrowest: link}
	if len(ports) == 0 {
		return r
	}
	r.slot = link.Slot(ports, reached)
	r.isWhole = r.slot.Width > 0 && !slices.ContainsFunc(ports, func(p host.PCIePort) bool { return !nvml.IsReal(p, reached) })
	// A hop counts at its best, so that one that has trained down shows as slowness.
	for ends := range slices.Chunk(ports[1:], 2) {
		hop := nvml.BestOf(ends[0]).Joined(nvml.BestOf(ends[len(ends)-1]))
		if hop.Rate() >= reached && hop.Rate() < r.narrowest.Rate() {
			r.narrowest = hop
		}
	}
	return r
}
