// Package sensor reads all of a machine's GPUs, once or at each interval. It never
// calls the driver itself: children do, so that one that hangs hides no other card.
package sensor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// ErrNoGPU says that the driver works, and counts no card.
var ErrNoGPU = &api.Problem{Code: api.ReasonNoGPU, Message: "the driver finds no GPU. See whether 'lspci -d 10de:' shows one, and 'dmesg' for why not."}

// A Survey is one look at the node.
type Survey struct {
	// Cards is in NVML's order, with MIG instances after their card.
	Cards []Card
	Notes []string
	// CUDA asks a child, once, what CUDA sees when nothing is hidden from it.
	CUDA func() ([]nvml.CUDADevice, *worker.Failure)
}

// A purpose says what a look has to read.
type purpose int

const (
	toChoose purpose = iota
	toList
)

// Read reads what it takes to choose among the cards and to judge them.
func Read(ctx context.Context) (*Survey, *api.Problem) {
	return look(ctx, toChoose)
}

// look reads every card. It spends at most half of ctx's time, so that a card that
// hangs leaves the rest for the others.
func look(ctx context.Context, p purpose) (*Survey, *api.Problem) {
	s := &Survey{CUDA: sync.OnceValues(func() ([]nvml.CUDADevice, *worker.Failure) { return CUDADevices(ctx) })}
	if p == toList {
		go func() { _, _ = s.CUDA() }()
	}
	sensing, cancel := HalfOf(ctx)
	defer cancel()
	cards, problem := sense(sensing, p)
	if problem = cmp.Or(problem, nodesProblem(cards)); problem != nil {
		return nil, problem
	}
	for _, card := range cards {
		if note := leftOut(card.Identity, card.Problem); note != "" {
			s.Notes, problem = append(s.Notes, note), card.Problem
			continue
		}
		s.Cards = append(s.Cards, card)
	}
	if len(s.Cards) == 0 && problem != nil {
		return nil, problem
	}
	return s, nil
}

// leftOut returns a note if a card belongs to others. In a job or a container, NVML still counts those.
func leftOut(id api.Identity, problem *api.Problem) string {
	if problem == nil || problem.Code != api.ReasonDenied || id.UUID != "" {
		return ""
	}
	return fmt.Sprintf("gpu %d is closed to this process, and is left out.", id.Index)
}

// nodesProblem finds what a card's reading met that is not that card's own, and may pass.
func nodesProblem(cards []Card) *api.Problem {
	for _, card := range cards {
		if p := card.Problem; p != nil && (p.Code == api.ReasonPaused || p.Code == api.ReasonNoDriver) {
			return p
		}
	}
	return nil
}

// HalfOf limits a reading to half of the time that ctx has left, and to two steps' worth.
func HalfOf(ctx context.Context) (context.Context, context.CancelFunc) {
	most := 2 * limits.Of(ctx).Step
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, min(most, time.Until(deadline)/2))
	}
	return context.WithTimeout(ctx, most)
}

// CUDADevices asks CUDA about the given GPUs, or with none about all that it shows unasked.
func CUDADevices(ctx context.Context, gpus ...api.Identity) (devices []nvml.CUDADevice, failure *worker.Failure) {
	env := []string{"CUDA_VISIBLE_DEVICES"}
	if gpus != nil {
		env = worker.OnlyGPUs(gpus)
	}
	ctx, cancel := HalfOf(ctx)
	defer cancel()
	failure = worker.Run(ctx, worker.Task{
		Request: worker.Request{Role: worker.Devices}, Env: env,
		Receive: func(m worker.Message) { devices = m.Devices },
	})
	return devices, failure
}

// sense has one child read the cards in turn. If it stalls or dies on one, each card
// after that gets a child of its own, so that one dead card never hides the others.
func sense(ctx context.Context, p purpose) ([]Card, *api.Problem) {
	var readings [][]Card
	var others sync.WaitGroup
	first, stopFirst := context.WithCancel(ctx)
	defer stopFirst()

	// The first child answers for the cards before end, and has finished those before next.
	next, end := 0, 0
	handOver := func() {
		for index := next + 1; index < end; index++ {
			others.Go(func() { readings[index] = senseOne(ctx, index, p) })
		}
		end = min(end, next+1)
	}
	var identity *api.GPU
	failure := worker.Run(first, worker.Task{
		Request: worker.Request{Role: worker.Sensor, Listing: p == toList},
		Stalled: func(worker.Step) { handOver() },
		Receive: func(m worker.Message) {
			switch {
			case m.Count != nil:
				readings, end = make([][]Card, *m.Count), *m.Count
			case next == end:
			case m.Identity != nil:
				identity = m.Identity
			default:
				readings[next], identity = m.Cards, nil
				if next++; next == end && end < len(readings) {
					stopFirst()
				}
			}
		},
	})
	if failure != nil && readings == nil {
		return nil, failure.Problem
	}
	if failure != nil && next < end {
		handOver()
		readings[next] = failed(next, identity, failure)
	}
	others.Wait()
	return slices.Concat(readings...), nil
}

func senseOne(ctx context.Context, index int, p purpose) (cards []Card) {
	var identity *api.GPU
	failure := worker.Run(ctx, worker.Task{
		Request: worker.Request{Role: worker.Sensor, Index: api.Some(index), Listing: p == toList},
		Receive: func(m worker.Message) {
			if m.Identity != nil {
				identity = m.Identity
			}
			cards = m.Cards
		},
	})
	if cards != nil {
		return cards
	}
	if failure == nil {
		failure = &worker.Failure{Problem: &api.Problem{Code: api.ReasonGPULost, Message: "the driver no longer counts this GPU. Reboot."}}
	}
	return failed(index, identity, failure)
}

func failed(index int, identity *api.GPU, failure *worker.Failure) []Card {
	if identity == nil {
		return []Card{{GPU: nvml.Unreadable(index, failure.Problem)}}
	}
	identity.Problem = failure.Problem
	return []Card{{GPU: *identity}}
}

// ViewOf presents a sensor's readings as health's rules take them.
func ViewOf(cards []Card) (view View) {
	for _, card := range cards {
		if card.Problem != nil {
			card.Sample = nvml.Unsampled(card.Identity, card.Problem)
		}
		view.GPUs, view.Samples = append(view.GPUs, card.GPU), append(view.Samples, card.Sample)
	}
	return view
}

// Physical counts the cards, without their MIG instances.
func (s *Survey) Physical() (count int) {
	for _, card := range s.Cards {
		if card.ParentUUID == "" {
			count++
		}
	}
	return count
}
