package status

import (
	"context"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status/local"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
)

// Topology is what "gpud topo" prints.
type Topology struct {
	Schema       int               `json:"schema"`
	GPUs         []PlacedGPU       `json:"gpus"`
	NetworkPorts []api.NetworkPort `json:"network_ports"`
	Notes        []string          `json:"notes,omitempty"`
	// Problem is why the routes could not all be read.
	Problem *api.Problem `json:"problem,omitempty"`
}

// PlacedGPU is a card, with the way from it to the others and to the network.
type PlacedGPU struct {
	api.Identity
	NUMANode    api.Optional[int]    `json:"numa_node"`
	CPUAffinity api.Optional[string] `json:"cpu_affinity"`
	Routes      []GPURoute           `json:"routes"`
	// NearestPorts names the active network ports that are nearest, all by NetworkRoute.
	NearestPorts []string     `json:"nearest_ports"`
	NetworkRoute api.Route    `json:"network_route,omitempty"`
	Problem      *api.Problem `json:"problem,omitempty"`
}

// GPURoute is the way to another GPU, by its index.
type GPURoute struct {
	To                  int       `json:"to"`
	Route               api.Route `json:"route"`
	LimitBytesPerSecond float64   `json:"limit_bytes_per_second,omitempty"`
}

// Topology reads NVML and sysfs in this process's own view, and starts no CUDA.
func (s Source) Topology(ctx context.Context) (Topology, error) {
	list, err := sensor.Attributes(ctx)
	if err != nil {
		return Topology{}, err
	}
	cards := slices.DeleteFunc(list.GPUs, func(g api.GPU) bool { return g.ParentUUID != "" })
	excuseIfAllHung(cards)
	var readable []api.Identity
	for _, g := range cards {
		if g.Problem == nil {
			readable = append(readable, g.Identity)
		}
	}
	network := s.readNetwork(ctx, local.ReadHardware(s.Settings, nil))
	t := Topology{Schema: 1, NetworkPorts: append([]api.NetworkPort{}, network.Listed()...), Notes: list.Notes}
	for _, line := range network.NotWatched {
		t.Notes = append(t.Notes, "Left out: "+line+".")
	}
	var paths sensor.Paths
	if len(readable) > 1 {
		var failure *worker.Failure
		paths, failure = sensor.ReadPaths(ctx, readable, worker.Full)
		if failure != nil {
			t.Problem = failure.Problem
		}
	}

	active := slices.DeleteFunc(slices.Clone(t.NetworkPorts), func(p api.NetworkPort) bool { return !p.Active })
	places := make([]host.Place, len(active))
	for i, port := range active {
		places[i] = host.PlaceOf(port.PCI)
	}
	for _, g := range cards {
		placed := PlacedGPU{Identity: g.Identity, NUMANode: g.NUMANode, CPUAffinity: g.CPUAffinity, Routes: []GPURoute{}, Problem: g.Problem}
		for _, other := range cards {
			if other.Index != g.Index {
				path := paths.Between(g.UUID, other.UUID)
				placed.Routes = append(placed.Routes, GPURoute{other.Index, path.Route, path.Limit})
			}
		}
		placed.NearestPorts, placed.NetworkRoute = nearest(host.PlaceOf(g.PCI.Value), active, places)
		t.GPUs = append(t.GPUs, placed)
	}
	return t, nil
}

func nearest(gpu host.Place, ports []api.NetworkPort, places []host.Place) ([]string, api.Route) {
	for _, route := range suite.PCIeRoutes() {
		var names []string
		for i, port := range ports {
			if gpu.RouteTo(places[i]) == route {
				names = append(names, port.Name)
			}
		}
		if names != nil {
			return names, route
		}
	}
	return []string{}, ""
}
