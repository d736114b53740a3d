package sensor

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// Paths holds the way between each two cards, under both orders of their UUIDs.
type Paths map[[2]api.UUID]nvml.Path

// Between returns a path with no route if the driver told of none.
func (p Paths) Between(from, to api.UUID) nvml.Path {
	return p[[2]api.UUID{from, to}]
}

// ReadPaths also returns what it had read before a failure. Brief ones have only the kind of route.
func ReadPaths(ctx context.Context, gpus []api.Identity, detail worker.Detail) (Paths, *worker.Failure) {
	paths := Paths{}
	return paths, worker.Run(ctx, worker.Task{
		Request: worker.Request{Role: worker.Topology, GPUs: gpus, Detail: detail},
		Receive: func(m worker.Message) {
			paths[[2]api.UUID{m.Path.From, m.Path.To}] = *m.Path
			paths[[2]api.UUID{m.Path.To, m.Path.From}] = *m.Path
		},
	})
}
