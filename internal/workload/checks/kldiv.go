package checks

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
)

// checkKLDivergence catches faults in the logarithm unit and in a long accumulation.
func checkKLDivergence(rng *rand.Rand) trial {
	draw := func(rows, columns int, offsets jobs.Offsets) harness.Job {
		p, t := jobs.Distributions(rng, rows, columns)
		return jobs.KLDivergence(p, t, rows, offsets)
	}
	p, t := jobs.Distributions(rng, 3, 50)
	p.Set(p.Len()-1, 0) // where t is not, so the divergence is infinite
	return twice([]harness.Job{
		draw(32, 4096, nil),
		draw(30+rng.IntN(10), 1000+rng.IntN(100), jobs.Offsets{3, 3}),
		draw(2+rng.IntN(5), 1500+rng.IntN(500), jobs.Offsets{1, 2}),
		draw(1, 1+rng.IntN(31), nil),
		jobs.KLDivergence(p, t, 3, nil),
	}, "KL divergence in 5 shapes, within 1e-6 of float64")
}
