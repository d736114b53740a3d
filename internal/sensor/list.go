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
	list, err := Attributes(ctx)
	if err != nil {
		return list, err
	}
	devices, failure := askCUDA()
	addCUDA(&list, devices, failure)
	return list, nil
}

// Attributes gives those that NVML knows, in [HalfOf] ctx's time.
func Attributes(ctx context.Context) (api.List, error) {
	reading, cancel := HalfOf(ctx)
	defer cancel()
	readings := readOnce(reading, worker.Run, worker.AttributesOnly, nil)
	if readings.Problem != nil {
		return api.List{}, readings.Problem
	}
	if readings.GPUs == nil {
		return api.List{}, ErrNoGPU
	}
	return readings.List, nil
}
