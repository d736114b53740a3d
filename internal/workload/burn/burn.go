// Package burn holds one GPU at its power limit, and verifies all that it computes.
package burn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/subject"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkName is that of a burn's one check.
const checkName = "burn"

const sampleInterval = 500 * time.Millisecond

// Run burns until the time is up, ctx ends or a result is wrong.
func Run(ctx context.Context, uuid api.UUID, seed uint64, duration time.Duration, progress func(api.BurnSample)) api.GPUReport {
	return subject.Test(ctx, uuid, func(s *subject.Subject, report *api.GPUReport) (err error) {
		b := &burner{Subject: s, rng: harness.Random(seed, checkName), result: suite.Passed(""), steps: 1}
		report.SpeedsJudged = s.HasItsOwnSpeed()
		report.NotCovered = append(report.NotCovered, "most of memory, and most instructions (see gpud selftest)")
		if b.memory, err = b.allocate(); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, b.memory.Free()) }()

		err = b.burn(duration, progress)
		if failure := b.EarlyFailure(); err != nil && failure != nil {
			b.result = *failure
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) && b.course.launches > 0 {
			report.NotCovered = append(report.NotCovered, fmt.Sprintf("the rest of the %v asked for", duration))
			err = nil // what ran was verified, and is reported
		}
		if b.course.launches > 0 || b.result.Status == api.Fail {
			report.Burn = b.course.thinned
			report.Checks = append(report.Checks, b.course.summarise(b.result, report.SpeedsJudged))
		}
		return err
	})
}

type burner struct {
	*subject.Subject
	rng    *rand.Rand
	memory harness.Region
	steps  int
	result api.Check
	course course
}

// allocate takes enough that reading it again and again does not hit in L2.
func (b *burner) allocate() (harness.Region, error) {
	free, _, err := cuda.MemoryInfo()
	if err != nil {
		return nil, err
	}
	tiles := max(min(16*b.GPU.L2, free/4)/kernels.MemoryTileBytes, 2*b.GPU.SMs)
	return b.AllocateWhole(tiles * kernels.MemoryTileBytes)
}

func (b *burner) burn(duration time.Duration, progress func(api.BurnSample)) error {
	if err := b.Begin(checkName); err != nil {
		return err
	}
	started := time.Now()
	var flop, bytes, busy float64
	for sampled, over := started, false; !over; {
		steps := b.steps
		seconds, err := b.launch()
		if err != nil {
			return err
		}
		f, n := kernels.BurnWork(b.GPU, steps)
		flop, bytes, busy = flop+f, bytes+n, busy+seconds
		b.course.launches++
		b.course.seconds = time.Since(started).Seconds()

		if over = time.Since(started) >= duration || b.result.Status != api.Pass; over || time.Since(sampled) >= sampleInterval {
			sample := b.sample(flop/busy, bytes/busy)
			b.course.add(sample)
			progress(sample)
			sampled, flop, bytes, busy = time.Now(), 0, 0, 0
		}
	}
	return nil
}

// launch burns once, on fresh operands and a fresh pattern.
func (b *burner) launch() (seconds float64, err error) {
	// Long enough to dwarf the pause between launches, short enough to stop at once.
	enough := 50 * time.Millisecond
	if b.Gentle {
		enough = 4 * time.Millisecond
	}
	pattern := kernels.RandomPattern(b.rng)
	if _, err := b.Write(b.memory, pattern); err != nil {
		return 0, err
	}
	work := kernels.NewStream(b.rng).Burn(b.steps, b.memory.Start(), b.memory.Bytes(), pattern)
	began := time.Now()
	polls, err := b.OnEverySM(harness.Census{Name: "tensor, float and memory work", Census: work, Timed: true})
	if err != nil {
		return 0, err
	}
	if polls[0].Findings.Report(&b.result); time.Since(began) < enough {
		b.steps = min(2*b.steps, kernels.MaxBurnSteps)
	}
	return polls[0].Seconds, nil
}

func (b *burner) sample(flops, bytesPerSecond float64) api.BurnSample {
	s := api.BurnSample{ElapsedSeconds: b.course.seconds, MemoryBytesPerSecond: bytesPerSecond, Unavailable: map[string]api.Absence{}}
	if b.GPU.Arch >= 70 {
		s.TensorFLOPS = api.Some(flops)
	} else {
		s.Unavailable["tensor_flops"] = api.Unsupported
	}
	cmp.Or(b.Card, nvml.Absent()).ReadLoad(&s)
	return s
}
