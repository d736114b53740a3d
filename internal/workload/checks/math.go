package checks

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/internal/mathref"
	"github.com/gpud/gpud/kernels"
)

// checkMath catches faults in the long chains of instructions behind CUDA's math library.
func checkMath(rng *rand.Rand) trial {
	const inputs = 512
	var all []harness.Job
	for i, f := range mathref.Functions() {
		all = append(all, jobs.Math(i, f.Inputs(rng, inputs)))
	}
	for _, t := range []kernels.Type{kernels.Int32, kernels.Int64} {
		all = append(all, jobs.FloorDivide(jobs.Divisions(rng, t, inputs)))
	}
	sample := twice(all, fmt.Sprintf("%d functions within their error bounds, and floor division", len(mathref.Functions())))
	start := rng.Uint32()

	return func(r *run) (api.Check, error) {
		result, err := sample(r)
		if err != nil || result.Status != api.Pass || r.plan.Level != api.Deep || r.repeating {
			return result, err
		}
		return result, r.sweep(start, &result)
	}
}

// sweep gives every float32 to each function of one argument, on two SMs. Slices
// grow while they are quick, and the sweep stops short if time runs out.
func (r *run) sweep(start uint32, result *api.Check) error {
	const everyFloat = 1 << 32
	longestSlice := time.Second
	if r.Gentle {
		longestSlice /= 10
	}
	done := 0
	for size, deadline := 1<<10, r.deadline(12*time.Second); done < everyFloat && (done == 0 || time.Now().Before(deadline)); {
		var slice []harness.Job
		for i, f := range mathref.Functions() {
			if f.Arity == 1 {
				slice = append(slice, jobs.MathSweep(i, int(start&^31)+done, size))
			}
		}
		began := time.Now()
		findings, err := r.Twice(slice)
		findings.Report(result)
		if err != nil || len(findings) > 0 {
			return err
		}
		// A slice is no larger than all before it, so the last one ends at 2^32 exactly.
		done += size
		if time.Since(began) < longestSlice/2 && done%(2*size) == 0 {
			size *= 2
		}
	}

	share := float64(done) / everyFloat
	measure(result, "sweep_fraction", share)
	result.Detail += fmt.Sprintf("; %.3g%% of all float32 inputs on two SMs", 100*share)
	if share < 1 {
		r.notCovered("math inputs beyond the %.3g%% that there was time for", 100*share)
	}
	return nil
}
