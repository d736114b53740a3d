package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// Path is how two cards are connected, in either direction.
type Path struct {
	From, To api.UUID
	Route    api.Route
	// Limit is the bytes a second that the route carries each way, or 0. Switched is set if
	// it leads through NVSwitches. [Path.AddWiring] gives both.
	Limit    float64
	Switched bool
}

// PathTo fails only if the driver tells nothing of the way to the other card.
func (c *Card) PathTo(other *Card) (Path, error) {
	status, err := get(c, "nvmlDeviceGetP2PStatus", func() (nvml.GpuP2PStatus, nvml.Return) {
		return c.handle.GetP2PStatus(other.handle, nvml.P2P_CAPS_INDEX_NVLINK)
	})
	if err == nil && status == nvml.P2P_STATUS_OK {
		return Path{Route: suite.UncountedNVLinks}, nil
	}
	level, err := get(c, "nvmlDeviceGetTopologyCommonAncestor", func() (nvml.GpuTopologyLevel, nvml.Return) {
		return c.handle.GetTopologyCommonAncestor(other.handle)
	})
	return Path{Route: routeAt(level)}, err
}

func routeAt(level nvml.GpuTopologyLevel) api.Route {
	switch {
	case level <= nvml.TOPOLOGY_SINGLE:
		return api.RoutePIX
	case level <= nvml.TOPOLOGY_MULTIPLE:
		return api.RoutePXB
	case level <= nvml.TOPOLOGY_HOSTBRIDGE:
		return api.RoutePHB
	case level <= nvml.TOPOLOGY_NODE:
		return api.RouteNode
	}
	return api.RouteSys
}
