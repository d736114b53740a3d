// Package bench times the kernels that the self-test runs, on sizes that fill a GPU.
//
// Inputs repeat a seeded period. So the host need only verify one period of the
// output, and the device that every other period equals it.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/subject"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// Row is one kernel's speed on one shape.
type Row struct {
	Check  string `json:"check"`
	Kernel string `json:"kernel"`
	Type   string `json:"type"`
	Shape  []int  `json:"shape"`
	// Seconds is the median for one call.
	Seconds float64 `json:"seconds"`
	// BytesPerSecond counts each input and output once.
	BytesPerSecond float64 `json:"bytes_per_second"`
	// PinFraction may pass 1 where the data stays in L2.
	PinFraction api.Optional[float64] `json:"pin_rate_fraction"`
}

// Case is one row to be measured.
type Case struct {
	Row
	// Periods holds one period of each input, and Count is the whole length of each.
	Periods []kernels.Array
	Count   int
	Plan    func(gpu kernels.GPU, at harness.Buffers) kernels.Launch
	// Answer covers the output's start. If Repeats, the rest is that over and over.
	Answer  kernels.Answer
	Repeats bool
	// Accumulates is set if the kernel adds to its output. The answer is then for one call on zeros.
	Accumulates bool
}

// SheetPlan holds the self-test's checks that measure the card's own speeds.
func SheetPlan(seed uint64) checks.Plan {
	return checks.Plan{Level: api.Standard, Only: []string{"sm", "tensor", "pcie", "memory", checks.Peer}, Seed: seed}
}

// Run measures the chosen checks' kernels, or else the card's own speeds and then all kernels. The report holds a check for each.
func Run(ctx context.Context, uuid api.UUID, seed uint64, only []string, progress func(Row)) api.GPUReport {
	var measureCard func(*subject.Subject, *api.GPUReport) error
	if len(only) == 0 {
		measureCard = checks.Prepare(ctx, SheetPlan(seed), checks.Options{})
	}
	return subject.Test(ctx, uuid, func(s *subject.Subject, report *api.GPUReport) error {
		if measureCard != nil {
			if err := measureCard(s, report); err != nil {
				return err
			}
		}
		free, _, err := cuda.MemoryInfo()
		if err != nil {
			return err
		}
		// 2^28 elements, or what a small card has room and SMs for. The cases need at least 2^13.
		elements := max(1<<13, 1<<(bits.Len(uint(min(1<<28, free/16, s.GPU.SMs*s.GPU.SMs*s.GPU.SMs<<10)))-1))
		for _, group := range groups {
			if len(only) > 0 && !slices.Contains(only, group.check) {
				continue
			}
			result, err := runGroup(s.Harness, group, harness.Random(seed, group.check), elements, progress)
			if err == nil || result.Status == api.Fail {
				report.Checks = append(report.Checks, result)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func runGroup(h *harness.Harness, g group, rng *rand.Rand, elements int, progress func(Row)) (api.Check, error) {
	result := suite.Passed("every timed result was verified")
	result.Name = g.check
	for c := range g.cases(rng, elements) {
		c.Check = g.check
		if err := h.Begin("timing " + c.Kernel); err != nil {
			return result, err
		}
		row, miss, err := Measure(h, c, samples(h.GPU))
		if miss != nil {
			suite.Flag(&result, api.ReasonWrongResult, fmt.Sprintf("%s %s %v: %v", c.Type, c.Kernel, c.Shape, miss))
			h.FailEarly(result)
		}
		if err != nil {
			return result, err
		}
		if miss == nil {
			progress(row)
		}
	}
	return result, nil
}

// Timing says how often a case is called. bench/compare.py times the peers alike.
type Timing struct {
	Samples, CallsPerSample int
}

func samples(gpu kernels.GPU) Timing {
	if gpu.SMs < 8 {
		return Timing{1, 1}
	}
	return Timing{15, 20}
}

// Measure times a case, and verifies its first call and its last. A wrong result is the miss.
func Measure(h *harness.Harness, c Case, timing Timing) (row Row, miss, err error) {
	w := &workspace{Harness: h}
	defer func() { err = cmp.Or(err, w.free()) }()
	launch, err := w.prepare(c)
	if err != nil {
		return row, nil, err
	}
	if miss, err = w.verifyOneCall(c, &launch); miss != nil || err != nil || timing.Samples == 0 {
		return row, miss, err
	}

	// The first sample warms up, and is dropped.
	seconds := make([]float64, 1+timing.Samples)
	for i := range seconds {
		seconds[i], err = cuda.Timed(func() (err error) {
			for call := 0; call < timing.CallsPerSample && err == nil; call++ {
				err = h.Queue(&launch)
			}
			return err
		})
		if err != nil {
			return row, nil, err
		}
	}
	if c.Accumulates {
		miss, err = w.verifyOneCall(c, &launch)
	} else {
		miss, err = w.verify(c, &launch)
	}

	row = c.Row
	row.Seconds = suite.Median(seconds[1:]) / float64(timing.CallsPerSample)
	row.BytesPerSecond = float64(w.inputBytes+launch.OutputBytes) / row.Seconds
	if pin := h.GPU.PinRate(); pin > 0 {
		row.PinFraction = api.Some(row.BytesPerSecond / pin)
	}
	return row, miss, err
}
