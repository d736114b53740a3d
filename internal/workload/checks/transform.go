package checks

import (
	"bytes"
	"math"
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/kernels"
)

// checkTransform catches faults that depend on the size of a value: its inputs go
// from subnormal to infinite.
func checkTransform(rng *rand.Rand) trial {
	var all []harness.Job
	for _, t := range kernels.TransformTypes {
		n := 3000 + rng.IntN(1000)
		offset := rng.IntN(4)
		a, b := jobs.Anything(rng, t, n), jobs.Anything(rng, t, n)
		for _, e := range kernels.Elementwises {
			all = append(all, jobs.Transform(e, a, b, rng.IntN(2) == 0, jobs.Offsets{offset, offset, offset}))
		}

		got := kernels.Array{Type: t, Data: bytes.Clone(a.Data)}
		for range 20 {
			i := rng.IntN(n)
			got.Set(i, got.At(i)*[...]float64{1.0001, 1.01, math.NaN(), math.Inf(1)}[rng.IntN(4)])
		}
		all = append(all, jobs.Equals(got, a, kernels.Tolerance{Absolute: 1e-9, Relative: 1e-3}, nil))
	}
	return twice(all, "6 activations, 4 operators and equals, in float32 and float64")
}
