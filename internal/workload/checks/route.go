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
	isReal := func(p host.PCIePort) bool { return !p.Emulated && bestOf(p).Rate() >= reached }
	if isReal(ports[0]) && ports[0].Width == link.Width {
		r.slot = bestOf(ports[0])
		r.isWhole = !slices.ContainsFunc(ports, func(p host.PCIePort) bool { return !isReal(p) })
	}
	// A hop counts at its best, so that one that has trained down shows as slowness.
	for ends := range slices.Chunk(ports[1:], 2) {
		hop := bestOf(ends[0]).Joined(bestOf(ends[len(ends)-1]))
		if hop.Rate() >= reached && hop.Rate() < r.narrowest.Rate() {
			r.narrowest = hop
		}
	}
	return r
}

func bestOf(p host.PCIePort) nvml.Link {
	return nvml.Link{Generation: p.MaxGeneration, Width: p.MaxWidth}
}
