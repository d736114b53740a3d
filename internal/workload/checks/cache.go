package checks

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/kernels"
)

// quickL2Bytes keeps the quick level within the memory that it may take.
const quickL2Bytes = 52 << 20

// checkCache catches bad cells in the caches, which the memory test streams past.
func checkCache(rng *rand.Rand) trial {
	whole := kernels.CacheParts(rng, math.MaxInt)
	bounded := kernels.CacheParts(rng, quickL2Bytes)
	return func(r *run) (api.Check, error) {
		parts := whole
		if r.plan.Level == api.Quick && r.GPU.L2 > quickL2Bytes {
			parts = bounded
			r.notCovered("%s of L2, for which the quick level takes no memory", format.Bytes(r.GPU.L2-quickL2Bytes))
		}
		result, err := r.runParts(parts, 5*time.Millisecond)
		if result.Status == api.Pass {
			result.Detail = strings.Join(result.passed, ", ") + " from every SM"
		}
		return result.Check, err
	}
}
