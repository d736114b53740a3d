package checks

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/kernels"
)

// checkSoftmax catches faults in the exponential unit and in the conversions of the
// half types. Each pair of types takes each of the kernel's paths.
func checkSoftmax(rng *rand.Rand) trial {
	var all []harness.Job
	add := func(types [2]kernels.Type, logarithm bool, rows, columns int) {
		s := kernels.Softmax{In: types[0], Out: types[1], Logarithm: logarithm, Rows: rows, Columns: columns}
		offset := rng.IntN(8)
		all = append(all, jobs.Softmax(s, jobs.Logits(rng, s.In, rows, columns), jobs.Offsets{offset, offset}))
	}
	for _, types := range kernels.SoftmaxTypes {
		perKiB := 1024 / types[0].Size()
		for _, logarithm := range []bool{false, true} {
			add(types, logarithm, 30+rng.IntN(30), 1+rng.IntN(100))
			add(types, logarithm, 9, 2*perKiB+1+rng.IntN(perKiB))
		}
		add(types, rng.IntN(2) == 0, 2, 33*perKiB+rng.IntN(perKiB))
	}
	// Longer than any SM's shared memory.
	add([2]kernels.Type{kernels.Float32, kernels.Float32}, false, 1, 60000+rng.IntN(1000))
	return twice(all, "softmax and log-softmax in 6 type pairs, on short to very long rows")
}
