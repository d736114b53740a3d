package sensor

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// List describes the GPUs. If CUDA does not work, it still gives what NVML knows.
func List(ctx context.Context) (api.List, error) {
	s, problem := look(ctx, toList)
	if problem != nil {
		return api.List{}, problem
	}
	if len(s.Cards) == 0 {
		return api.List{}, ErrNoGPU
	}
	devices, failure := s.CUDA()
	list := api.List{GPUs: GPUsOf(s.Cards), Notes: s.Notes}
	addCUDA(&list, devices, failure)
	return list, nil
}

// addCUDA completes the list with what only CUDA knows, or with a note of why it cannot.
func addCUDA(list *api.List, devices []nvml.CUDADevice, failure *worker.Failure) {
	// CUDA shows no card that is in MIG mode, and of the instances only one.
	otherwise := api.Unsupported
	if failure != nil && failure.Code != api.ReasonNoGPU {
		otherwise = api.Failed
		list.Notes = append(list.Notes, "Some attributes are missing: "+failure.Message)
	}
	for i := range list.GPUs {
		if g := &list.GPUs[i]; g.Problem == nil {
			nvml.AddCUDA(g, devices, otherwise)
		} else {
			nvml.AddCUDA(g, devices, api.Failed)
		}
	}
}
