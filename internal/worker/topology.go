package worker

import (
	"github.com/gpud/gpud/internal/driver/nvml"
)

// readTopology reports the path between each pair of GPUs. A brief one has its kind alone.
func (c *child) readTopology(r Request) error {
	session, err := nvml.Open(func(gpu int, call string) {
		c.send(Message{Step: &Step{Name: call, Patient: gpu == nvml.WholeNode}})
	})
	if err != nil {
		return err
	}
	cards := make([]*nvml.Card, len(r.GPUs))
	wiring := make([]nvml.Wiring, len(r.GPUs))
	for i, gpu := range r.GPUs {
		cards[i], err = session.Card(gpu.Index)
		if err == nil && r.Detail != Brief {
			wiring[i], err = cards[i].Wiring(gpu.PCI.Value)
		}
		if err != nil {
			return err
		}
		for j, other := range cards[:i] {
			if path, err := cards[i].PathTo(other); err == nil {
				path.From = gpu.UUID
				path.To = r.GPUs[j].UUID
				path.AddWiring(wiring[i], wiring[j])
				c.send(Message{Path: &path})
			} else if err := cards[i].Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
