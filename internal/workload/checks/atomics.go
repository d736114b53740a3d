package checks

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/kernels"
)

// checkAtomics catches updates that L2 or shared memory loses, and a narrow add
// that spills into its neighbour. 1,024 threads contend for 48 cells.
func checkAtomics(rng *rand.Rand) trial {
	var all []harness.Job
	for _, t := range kernels.AtomicTypes {
		for _, shared := range []bool{false, true} {
			a := kernels.Atomics{Type: t, Shared: shared, Cells: 80, Blocks: 8}
			cells, addends, targets := jobs.Contended(rng, a, 3000+rng.IntN(1000))
			all = append(all, jobs.Atomics(a, cells, addends, targets))
			_, a.Native = kernels.NativeAtomicsFrom(t)
			if a.Native {
				all = append(all, jobs.Atomics(a, cells, addends, targets))
			}
		}
	}
	return twice(all, "contended adds in 7 types, in global and shared memory")
}
