package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Path is how two cards are connected.
type Path struct {
	From, To api.UUID
	// NVLink is set for a direct link, and for one through NVSwitches.
	NVLink, SameSwitch, SameNode bool
}

// PathTo fails only if the driver tells nothing of the way to the other card.
func (c *Card) PathTo(other *Card) (Path, error) {
	status, err := get(c, "nvmlDeviceGetP2PStatus", func() (nvml.GpuP2PStatus, nvml.Return) {
		return c.handle.GetP2PStatus(other.handle, nvml.P2P_CAPS_INDEX_NVLINK)
	})
	if err == nil && status == nvml.P2P_STATUS_OK {
		return Path{NVLink: true}, nil
	}
	level, err := c.Distance(other)
	return Path{SameSwitch: level <= int(nvml.TOPOLOGY_MULTIPLE), SameNode: level <= int(nvml.TOPOLOGY_NODE)}, err
}
