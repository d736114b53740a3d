package checks

import (
	"math/rand/v2"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/kernels"
)

// checkIndex catches wrong indices, which a job meets as an illegal access or as a bug of its own.
func checkIndex(rng *rand.Rand) trial {
	parts := kernels.IndexParts(rng)
	return func(r *run) (api.Check, error) {
		result, err := r.runParts(parts, 3*time.Millisecond)
		if result.Status == api.Pass {
			result.Detail = "gather, scatter, 64-bit division and top-k routing on every SM"
		}
		return result.Check, err
	}
}
