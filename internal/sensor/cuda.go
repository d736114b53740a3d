package sensor

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// CUDADevices asks CUDA about the given GPUs, or with none about all that it shows by default.
func CUDADevices(ctx context.Context, gpus ...api.Identity) ([]nvml.CUDADevice, *worker.Failure) {
	return cudaDevices(ctx, worker.Run, gpus)
}

func cudaDevices(ctx context.Context, run runner, gpus []api.Identity) (devices []nvml.CUDADevice, failure *worker.Failure) {
	env := []string{"CUDA_VISIBLE_DEVICES"}
	if gpus != nil {
		env = worker.OnlyGPUs(gpus)
	}
	ctx, cancel := HalfOf(ctx)
	defer cancel()
	failure = run(ctx, worker.Task{
		Request: worker.Request{Role: worker.Devices}, Env: env,
		Receive: func(m worker.Message) { devices = m.Devices },
	})
	return devices, failure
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
