package node

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/probe"
)

// List describes the named GPUs, or all. If CUDA does not work, it still gives what NVML knows.
func List(ctx context.Context, names []string) (api.List, error) {
	s, problem := look(ctx, true)
	if problem != nil {
		return api.List{}, problem
	}
	if len(s.cards) == 0 {
		return api.List{}, errNoGPU
	}
	cards, err := named(s.cards, names)
	if err != nil {
		return api.List{}, err
	}

	// CUDA shows no card that is in MIG mode, and of the instances only one.
	otherwise := api.Unsupported
	devices, failure := s.cuda()
	if failure != nil && failure.Code != api.ReasonNoGPU {
		otherwise = api.Failed
		s.notes = append(s.notes, "Some attributes are missing: "+failure.Message)
	}
	list := api.List{Notes: s.notes}
	for _, card := range cards {
		if card.Problem == nil {
			probe.AddCUDA(&card.GPU, devices, otherwise)
		}
		list.GPUs = append(list.GPUs, card.GPU)
	}
	return list, nil
}
