package node

import (
	"context"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
)

// paths holds the way between each two cards, under both orders of their UUIDs.
type paths map[[2]api.UUID]nvml.Path

// between returns a path with no route if the driver told of none.
func (p paths) between(from, to api.UUID) nvml.Path {
	return p[[2]api.UUID{from, to}]
}

// readPaths also returns what it had read before a failure.
func readPaths(ctx context.Context, gpus []api.Identity) (paths, *worker.Failure) {
	read := paths{}
	return read, worker.Run(ctx, worker.Task{
		Request: worker.Request{Role: worker.Topology, GPUs: gpus},
		Receive: func(m worker.Message) {
			read[[2]api.UUID{m.Path.From, m.Path.To}] = *m.Path
			read[[2]api.UUID{m.Path.To, m.Path.From}] = *m.Path
		},
	})
}
