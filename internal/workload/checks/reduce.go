package checks

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/kernels"
)

// checkReduce catches faults in loads, shuffles, shared memory and the ordering of
// writes between SMs. Lengths are ragged and starts unaligned.
func checkReduce(rng *rand.Rand) trial {
	var all []harness.Job
	for _, t := range kernels.ReduceTypes {
		tile := kernels.ReduceTileBytes / t.Size()
		for _, r := range kernels.Reductions {
			for _, length := range []int{1 + rng.IntN(31), 2*tile + rng.IntN(tile)} {
				all = append(all, jobs.Reduce(r, jobs.Foldable(rng, r, t, 1, length), jobs.Offsets{rng.IntN(8)}))
			}
		}
		if !t.IsInteger() {
			all = append(all, jobs.RoundedSum(jobs.Normal(rng, t, 5*tile+rng.IntN(tile), 1), nil))
		}
	}
	return twice(all, "sum, product, min and max in 5 types")
}
