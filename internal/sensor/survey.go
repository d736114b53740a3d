package sensor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// A Survey is a brief reading of the node: what it takes to choose among the cards and to judge them.
type Survey struct {
	// Cards is in NVML's order, with MIG instances after their card.
	Cards []Card
	Notes []string
	// CUDA asks a child, once, what CUDA sees when nothing is hidden from it.
	CUDA func() ([]nvml.CUDADevice, *worker.Failure)
}

// ReadAround takes a survey, and does not wait for the cards that are known to hang. It
// asks for those, by index, beside the reading, which it starts again if there are any.
func ReadAround(ctx context.Context, hung func() map[int]*api.Problem) (*Survey, *api.Problem) {
	return read(ctx, func(ctx context.Context, task worker.Task) *worker.Failure {
		first, stop := context.WithCancel(ctx)
		defer stop()
		receive := task.Receive
		task.Receive = func(m worker.Message) {
			if len(hung()) == 0 {
				receive(m)
			}
		}
		go func() {
			if len(hung()) > 0 {
				stop()
			}
		}()
		failure := worker.Run(first, task)
		if len(hung()) == 0 {
			return failure
		}
		task.Receive = receive
		task.Stuck = maps.Clone(hung())
		return worker.Run(ctx, task)
	})
}

// ReadAndHold takes a survey for a caller that goes on to start other children. If the driver
// was slow to start, one client stays open until ctx ends, so that they find it started.
func ReadAndHold(ctx context.Context) (*Survey, *api.Problem) {
	return read(ctx, func(reading context.Context, task worker.Task) *worker.Failure {
		task.MayStay = true
		task.Release = ctx.Done()
		return worker.Run(reading, task)
	})
}

// read takes a survey, in [HalfOf] ctx's time.
func read(ctx context.Context, run runner) (*Survey, *api.Problem) {
	reading, cancel := HalfOf(ctx)
	defer cancel()
	readings := readOnce(reading, run, worker.Brief, nil)
	if readings.Problem != nil {
		return nil, readings.Problem
	}
	askCUDA := sync.OnceValues(func() ([]nvml.CUDADevice, *worker.Failure) { return CUDADevices(ctx) })
	return &Survey{Cards: readings.cards(), Notes: readings.Notes, CUDA: askCUDA}, nil
}

// Physical counts the cards, without their MIG instances.
func (s *Survey) Physical() int {
	return len(Filter(s.Cards, func(c Card) bool { return c.ParentUUID == "" }))
}

// Refresh reads some of all the cards again, but for those that had a problem: a hung
// one would cost the same wait, and leave another child stuck.
func Refresh(ctx context.Context, all, cards []Card) ([]Card, *api.Problem) {
	sound := Filter(cards, func(c Card) bool { return c.Problem == nil })
	if len(sound) == 0 {
		return cards, nil
	}
	var only []int
	if len(sound) == 1 || slices.ContainsFunc(all, func(c Card) bool { return c.Problem != nil }) {
		for _, card := range sound {
			only = append(only, card.Index)
		}
		slices.Sort(only)
	}
	ctx, cancel := HalfOf(ctx)
	defer cancel()
	readings := readOnce(ctx, worker.Run, worker.Brief, slices.Compact(only))
	// Cards that have been closed to this process since are merely no longer listed.
	if readings.Problem != nil && readings.Problem.Code != api.ReasonDenied {
		return cards, readings.Problem
	}

	fresh := readings.cards()
	cards = slices.Clone(cards)
	for i, old := range cards {
		same := slices.IndexFunc(fresh, func(c Card) bool { return c.UUID == old.UUID })
		broken := slices.IndexFunc(fresh, func(c Card) bool { return c.Index == old.Index && c.Problem != nil })
		switch {
		case old.Problem != nil:
		case same >= 0:
			cards[i] = fresh[same]
		case broken >= 0:
			cards[i].Problem = fresh[broken].Problem
		default:
			cards[i].Problem = &api.Problem{Code: api.ReasonNoGPU, Message: "the driver no longer lists it. See 'gpud list'."}
		}
	}
	return cards, nil
}

// SampleAgain reads the cards briefly after a moment, but for those that had a problem.
func SampleAgain(ctx context.Context, readings Readings) []api.Sample {
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(limits.Of(ctx).Retry):
	}
	cards, problem := Refresh(ctx, readings.cards(), readings.cards())
	if problem != nil {
		return nil
	}
	return ReadingsOf(cards).Samples
}
