package sensor

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// CheckDriver says why a job that started now could not use the driver, or returns nil. It touches no card.
func CheckDriver(ctx context.Context, withCUDA bool) *api.Problem {
	_, problem := checkDriver(ctx, withCUDA)
	return problem
}

// CheckCUDA is [CheckDriver] with CUDA, and also returns what CUDA sees.
func CheckCUDA(ctx context.Context) ([]nvml.CUDADevice, *api.Problem) {
	return checkDriver(ctx, true)
}

func checkDriver(ctx context.Context, withCUDA bool) (devices []nvml.CUDADevice, _ *api.Problem) {
	const noCard = -1
	starting, cancel := HalfOf(ctx)
	defer cancel()
	failure := worker.Run(starting, worker.Task{
		Request: worker.Request{Role: worker.Sensor, Index: api.Some(noCard)}, Receive: func(worker.Message) {},
	})
	if failure == nil && withCUDA {
		devices, failure = CUDADevices(ctx)
	}
	if failure == nil {
		return devices, nil
	}
	return nil, failure.Problem
}
