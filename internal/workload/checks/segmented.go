package checks

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/kernels"
)

// checkSegmented catches faults in partial warps and in three-dimensional blocks,
// whose rows here straddle warps.
func checkSegmented(rng *rand.Rand) trial {
	const blocks = 2
	shapes := [][3]int{{11, 7, 13}, {7, 1, 1}, {33, 3, 2}, {1 + rng.IntN(100), 1 + rng.IntN(3), 1 + rng.IntN(3)}}
	var all []harness.Job
	for _, t := range kernels.ReduceTypes {
		for _, r := range kernels.Reductions {
			for _, shape := range shapes {
				all = append(all, jobs.Segmented(r, jobs.Foldable(rng, r, t, blocks*shape[1]*shape[2], shape[0]), shape))
			}
		}
	}
	return twice(all, "row sum, product, min and max in 5 types and 4 block shapes")
}
