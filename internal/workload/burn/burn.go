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
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkName is that of a burn's one check.
const checkName = "burn"

const sampleInterval = 500 * time.Millisecond

// Options says how to burn.
type Options struct {
	Duration time.Duration
	// Pulse swings between rest and full load, in step with the node's other GPUs.
	Pulse bool
}

// Run burns until the time is up, ctx ends or a result is wrong.
func Run(ctx context.Context, uuid api.UUID, seed uint64, options Options, progress func(api.BurnSample)) api.GPUReport {
	return subject.Test(ctx, uuid, func(s *subject.Subject, report *api.GPUReport) (err error) {
		b := &burner{Subject: s, Options: options, rng: harness.Random(seed, checkName), result: suite.Passed("")}
		b.rotation = newRotation(harness.Random(seed, "operands"), s.GPU)
		b.log.pulsed = options.Pulse
		report.SpeedsJudged = s.HasItsOwnSpeed()
		report.NotCovered = append(report.NotCovered, "most of memory, and many instructions (see gpud selftest)")
		if b.memory, err = b.allocate(); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, b.memory.Free()) }()

		err = b.burn(ctx, progress)
		if failure := b.EarlyFailure(); err != nil && failure != nil {
			b.result = *failure
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) && b.log.launches > 0 {
			report.NotCovered = append(report.NotCovered, fmt.Sprintf("the rest of the %v asked for", options.Duration))
			err = nil // what ran was verified, and is reported
		}
		if b.log.launches > 0 || b.result.Status == api.Fail {
			report.Burn = b.log.thinned
			b.log.describeLoad(&report.Load)
			report.Checks = append(report.Checks, b.log.summarise(b.result, report.SpeedsJudged))
		}
		return err
	})
}

type burner struct {
	*subject.Subject
	Options
	rng      *rand.Rand
	rotation *rotation
	memory   harness.Region
	pattern  kernels.Pattern
	result   api.Check
	log      burnLog
}

// allocate takes enough that reading it again and again does not hit in L2.
func (b *burner) allocate() (harness.Region, error) {
	free, _, err := cuda.MemoryInfo()
	if err != nil {
		return nil, err
	}
	// Even one batch then reads a tile for each SM.
	tiles := max(min(16*b.GPU.L2, free/4)/kernels.MixedTileBytes, b.GPU.SMs)
	return b.AllocateWhole(tiles * kernels.MixedTileBytes)
}

func (b *burner) burn(ctx context.Context, progress func(api.BurnSample)) error {
	if err := b.Begin(checkName); err != nil {
		return err
	}
	started := time.Now()
	sampled := started
	for over := false; !over; {
		if err := b.step(ctx); err != nil {
			return err
		}
		b.log.seconds = awake.Since(started).Seconds()
		over = awake.Since(started) >= b.Duration || b.result.Status != api.Pass
		if over || time.Since(sampled) >= sampleInterval {
			sample := b.log.takeRates()
			cmp.Or(b.Card, nvml.Absent()).ReadLoad(&sample)
			b.log.add(sample)
			progress(sample)
			sampled = time.Now()
		}
	}
	return nil
}

// step launches once, or rests if a pulse calls for that.
func (b *burner) step(ctx context.Context) error {
	// Long enough to dwarf the pause between launches, short enough to stop at once.
	length := 50 * time.Millisecond
	if b.Gentle {
		length = 4 * time.Millisecond
	}
	if !b.Pulse {
		return b.launch(length)
	}
	loaded, left := pulseAt(time.Now())
	// The first launch does not wait, so that even the shortest burn has verified something.
	if loaded || b.log.launches == 0 {
		return b.launch(min(length, left))
	}
	time.Sleep(min(length, left))
	return ctx.Err()
}

// launch runs the next phase for about so long.
func (b *burner) launch(length time.Duration) error {
	if b.rotation.isAtStart() {
		b.pattern = kernels.RandomPattern(b.rng)
		if _, err := b.Write(b.memory, b.pattern); err != nil {
			return err
		}
	}
	phase, pacer := b.rotation.next()
	if phase.Mixed {
		phase.Kernel = phase.Kernel.Reading(b.memory.Start(), b.memory.Bytes(), b.pattern)
	}
	work := pacer.Size(harness.PerSM{Name: phase.Name, PerSM: phase.Kernel}, length.Seconds(), b.log.launches)
	began := time.Now()
	votes, err := b.OnEverySM(work)
	if err != nil {
		return err
	}
	b.log.addLaunch(work.Operations(b.GPU))
	if awake.Stopped(began) == 0 { // a stop between the two events would be timed with the kernel
		pacer.Record(work, votes[0])
		b.log.addRates(phase.Name, work.Operations(b.GPU), work.BytesRead(b.GPU), votes[0].Seconds)
	}
	if len(votes[0].Findings) > 0 && phase.Mixed {
		// Every SM that reads a bad word is wrong, through no fault of its own.
		damage, _, err := b.Read(kernels.Verify, b.memory, b.pattern)
		if err != nil {
			return err
		}
		b.ReportDamage(&b.result, damage, "memory")
	}
	if b.result.Status == api.Pass {
		votes[0].Findings.Report(&b.result)
	}
	return nil
}
