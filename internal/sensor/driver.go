package sensor

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/worker"
)

// CheckDriver says why a job that started now could not use the driver, or returns nil. It touches no card.
func CheckDriver(ctx context.Context, withCUDA bool) *api.Problem {
	const noCard = -1
	starting, cancel := HalfOf(ctx)
	defer cancel()
	failure := worker.Run(starting, worker.Task{
		Request: worker.Request{Role: worker.Sensor, Index: api.Some(noCard)}, Receive: func(worker.Message) {},
	})
	if failure == nil && withCUDA {
		_, failure = CUDADevices(ctx)
	}
	if failure == nil {
		return nil
	}
	return failure.Problem
}
