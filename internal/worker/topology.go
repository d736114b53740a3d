package worker

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// readTopology reports the path between each pair of GPUs.
func (c *child) readTopology(gpus []api.Identity) error {
	session, err := nvml.Open(func(gpu int, call string) {
		c.send(Message{Step: &Step{Name: call, Patient: gpu == nvml.WholeNode}})
	})
	if err != nil {
		return err
	}
	cards := make([]*nvml.Card, len(gpus))
	for i, gpu := range gpus {
		cards[i], err = session.Card(gpu.Index)
		if err != nil {
			return err
		}
		for j, other := range cards[:i] {
			if path, err := cards[i].PathTo(other); err == nil {
				path.From = gpu.UUID
				path.To = gpus[j].UUID
				c.send(Message{Path: &path})
			} else if err := cards[i].Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
