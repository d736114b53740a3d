package sensor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// Sample takes one sample of every GPU, without the attributes that only CUDA has.
func Sample(ctx context.Context) (Readings, error) {
	return sample(ctx, worker.Run, worker.Full)
}

// SampleOnly is [Sample] for a caller that needs only the values with these JSON keys.
func SampleOnly(ctx context.Context, keys []string) (Readings, error) {
	readings, err := sample(ctx, runnerOf(keys), worker.Chosen)
	if slices.Contains(keys, "processes") {
		owner.Fill(readings.Samples)
	}
	return readings, err
}

// runnerOf runs sensors that read these keys.
func runnerOf(keys []string) runner {
	return func(ctx context.Context, task worker.Task) *worker.Failure {
		task.Keys = keys
		return worker.Run(ctx, task)
	}
}

func sample(ctx context.Context, run runner, detail worker.Detail) (Readings, error) {
	readings := readOnce(ctx, run, detail, nil)
	if readings.Problem == nil && readings.GPUs == nil {
		readings.Problem = ErrNoGPU
	}
	if readings.Problem != nil {
		return readings, readings.Problem
	}
	return readings, nil
}

// readOnce reads every card, or else those with the given indices, each in a child of its own.
// If the whole node cannot be read, the readings have only their Problem.
func readOnce(ctx context.Context, run runner, detail worker.Detail, only []int) Readings {
	r := &reader{run: run, aggregator: &aggregator{}, detail: detail}
	r.ctx, r.end = context.WithCancelCause(ctx)
	defer r.end(nil)
	if only == nil {
		r.readShared()
	} else {
		r.setCount(slices.Max(only) + 1)
		r.readEach(only)
	}
	r.children.Wait()

	readings := r.readings()
	if problem := cmp.Or(readings.Problem, nodeWideProblem(readings.GPUs)); problem != nil {
		return Readings{Problem: problem}
	}
	return readings
}

// nodeWideProblem finds what a card's reading met that is not that card's own, and may pass.
func nodeWideProblem(gpus []api.GPU) *api.Problem {
	for _, g := range gpus {
		if p := g.Problem; p != nil && (p.Code == api.ReasonPaused || p.Code == api.ReasonNoDriver) {
			return p
		}
	}
	return nil
}

// HalfOf limits a reading to half of the time that ctx has left, so that a card that hangs
// leaves the rest for the work on the others. It never gives more than starting the driver may take.
func HalfOf(ctx context.Context) (context.Context, context.CancelFunc) {
	most := limits.Of(ctx).Starting()
	if deadline, ok := ctx.Deadline(); ok {
		return awake.WithTimeout(ctx, min(most, time.Until(deadline)/2))
	}
	return awake.WithTimeout(ctx, most)
}
