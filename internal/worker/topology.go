package worker

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// trace reports the path between each pair of GPUs.
func (c *child) trace(gpus []api.Identity) error {
	session, err := nvml.Open(func(gpu int, call string) {
		c.send(Message{Step: &Step{Name: call, Patient: gpu == nvml.WholeNode}})
	})
	if err != nil {
		return err
	}
	cards := make([]*nvml.Card, len(gpus))
	for i, gpu := range gpus {
		if cards[i], err = session.Card(gpu.Index); err != nil {
			return err
		}
		for j, other := range cards[:i] {
			if path, err := cards[i].PathTo(other); err == nil {
				path.From, path.To = gpu.UUID, gpus[j].UUID
				c.send(Message{Path: &path})
			} else if err := cards[i].Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
