package sensor

import (
	"context"
	"sync"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// List describes the GPUs. If CUDA does not work, it still gives what NVML knows.
func List(ctx context.Context) (api.List, error) {
	askCUDA := sync.OnceValues(func() ([]nvml.CUDADevice, *worker.Failure) { return CUDADevices(ctx) })
	go func() { _, _ = askCUDA() }()
	reading, cancel := HalfOf(ctx)
	defer cancel()
	view := readOnce(reading, worker.Run, worker.AttributesOnly, nil)
	if view.Problem != nil {
		return api.List{}, view.Problem
	}
	if view.GPUs == nil {
		return api.List{}, ErrNoGPU
	}
	devices, failure := askCUDA()
	addCUDA(&view.List, devices, failure)
	return view.List, nil
}
