package compare

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Node is what is known of a machine besides the GPUs that were tested.
type Node struct {
	// Cards holds all that the driver lists.
	Cards []api.Identity
	Ports []api.NetworkPort
	// HidesCards and HidesPorts are set where too few would be no fault, as in a container.
	HidesCards, HidesPorts bool
}

func (b *Baseline) judgeNode(n Node) []figure {
	const mayBeHidden = "some may be hidden or left out here"
	count := met("gpus", "the GPU count")
	have := cardsByModel(n.Cards)
	for _, model := range slices.Sorted(maps.Keys(b.cards)) {
		// A card that does not answer has a finding of its own, and may be of any model.
		f := atLeast(count.id, count.name, float64(have[model]+have[""]), float64(b.cards[model]), func() string {
			return fmt.Sprintf("GPUs: %d of %s, against the baseline's %d", have[model], model, b.cards[model])
		})
		if f.status == api.Warn {
			count = f
		}
	}
	if count.status == api.Warn && n.HidesCards {
		count = skipped(count.id, count.name, mayBeHidden)
	}
	known := b.node.withPorts()
	if known == nil {
		return []figure{count}
	}

	active := atLeast("network_ports", "the count of network ports", activePorts(n.Ports), activePorts(known.ports), func() string {
		return fmt.Sprintf("active network ports: %.0f, against the baseline's %.0f", activePorts(n.Ports), activePorts(known.ports))
	})
	if active.status == api.Warn && n.HidesPorts {
		active = skipped(active.id, active.name, mayBeHidden)
	}
	return append([]figure{count, active}, portRates(n.Ports, known.ports)...)
}

// HasPorts reports whether it lists network ports.
func (b *Baseline) HasPorts() bool {
	return b.node.withPorts() != nil
}

// portRates holds each active port to the baseline's of its name.
func portRates(ports, known []api.NetworkPort) (figures []figure) {
	wanted := map[string]float64{}
	for _, p := range known {
		if p.Active {
			wanted[p.Name] = p.BitsPerSecond
		}
	}
	for _, p := range ports {
		if p.Active && p.BitsPerSecond > 0 && wanted[p.Name] > 0 {
			figures = append(figures, atLeast("port/"+p.Name, "port "+p.Name, p.BitsPerSecond, wanted[p.Name], func() string {
				return fmt.Sprintf("port %s: %s, against the baseline's %s", p.Name, format.Gigabits(p.BitsPerSecond), format.Gigabits(wanted[p.Name]))
			}))
		}
	}
	return figures
}
