package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

// Wiring is what a card's links lead to, and what they carry. What the driver does not say is zero.
type Wiring struct {
	address identity.Address
	// toSwitches and toGPUs count the active NVLinks.
	toSwitches int
	toGPUs     map[identity.Address]int
	// The rates are in bytes a second, each way.
	nvlinkRate, pcieRate float64
}

// Wiring takes some dozens of calls. Its error is that of [Card.Err].
func (c *Card) Wiring(pci string) (Wiring, error) {
	w := Wiring{toGPUs: map[identity.Address]int{}}
	w.address, _ = identity.ParseAddress(pci)
	links, _ := c.nvlinks()
	for _, link := range ActiveLinks(links) {
		w.addLink(c, int(link))
	}
	if links != nil {
		w.nvlinkRate = c.nvlinkRate()
	}
	// An idle link lowers its generation, and keeps its width.
	best, _ := c.MaxLink()
	now, _ := c.Link()
	w.pcieRate = Link{best.Generation, now.Width}.Rate()
	return w, c.Err()
}

func (w *Wiring) addLink(c *Card, link int) {
	kind, err := get(c, "nvmlDeviceGetNvLinkRemoteDeviceType", func() (nvml.IntNvLinkDeviceType, nvml.Return) {
		return c.handle.GetNvLinkRemoteDeviceType(link)
	})
	if err == nil && kind == nvml.NVLINK_DEVICE_TYPE_SWITCH {
		w.toSwitches++
		return
	}
	far, err := get(c, "nvmlDeviceGetNvLinkRemotePciInfo_v2", func() (nvml.PciInfo, nvml.Return) { return c.handle.GetNvLinkRemotePciInfo(link) })
	if err == nil {
		w.toGPUs[identity.Address{Domain: uint64(far.Domain), Bus: uint64(far.Bus), Device: uint64(far.Device)}]++
	}
}

func (c *Card) nvlinkRate() float64 {
	for _, id := range []uint32{nvml.FI_DEV_NVLINK_SPEED_MBPS_COMMON, nvml.FI_DEV_NVLINK_GET_SPEED} {
		megabytes, _ := get(c, "nvmlDeviceGetFieldValues", func() (int64, nvml.Return) { return fieldOf(c.handle, id) })
		if megabytes > 0 {
			return 1e6 * float64(megabytes)
		}
	}
	return 0
}

// AddWiring counts the path's NVLinks, and gives it its limit.
func (p *Path) AddWiring(from, to Wiring) {
	if p.Route != suite.UncountedNVLinks {
		p.Limit = min(from.pcieRate, to.pcieRate)
		return
	}
	links := min(from.toGPUs[to.address], to.toGPUs[from.address])
	if links == 0 {
		links = min(from.toSwitches, to.toSwitches)
		p.Switched = links > 0
	}
	if links > 0 {
		p.Route += api.Route(fmt.Sprint(links))
		p.Limit = float64(links) * min(from.nvlinkRate, to.nvlinkRate)
	}
}
