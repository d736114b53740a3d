package worker

import "context"

// A StandIn does a task in the place of a child. With one, a test can run all the rest of gpud on a fake clock.
type StandIn func(context.Context, Task) *Failure

type standInKey struct{}

// WithStandIn returns a context under which [Run] starts no process.
func WithStandIn(ctx context.Context, standIn StandIn) context.Context {
	return context.WithValue(ctx, standInKey{}, standIn)
}
