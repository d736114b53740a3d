package checks

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkTensor catches a bad tensor core, and names its SM and the data type.
func checkTensor(rng *rand.Rand) trial {
	var parts []part
	for _, t := range kernels.TensorTypes {
		skip := func(gpu kernels.GPU) string {
			why := fromArch(t.MinArch)(gpu)
			if why == "" && t.Emulated(gpu) {
				return "mma.sync runs it as float16 on this card"
			}
			return why
		}
		parts = append(parts, part{t.Name, skip, []kernels.Census{t.Exact(rng), t.FullRange(rng)}})
	}
	stream := kernels.NewStream(rng)

	return func(r *run) (api.Check, error) {
		if parts[0].skip(r.GPU) != "" {
			return suite.Skipped("this card has no tensor cores"), nil
		}
		if major := r.GPU.Arch / 10; major >= 9 && major != 12 {
			r.notCovered("FP8, and the wgmma and tcgen05 tensor instructions")
		}
		result, passed, err := r.onEverySM(parts)
		if err != nil || result.Status != api.Pass {
			return result, err
		}
		result.Detail = strings.Join(passed, ", ") + " on every SM"
		if r.measuresSpeed() && !r.Gentle {
			err = r.tensorRate(stream, &result)
		}
		return result, err
	}
}

// tensorRate takes the best of three launches, each verified, of a few milliseconds.
func (r *run) tensorRate(stream kernels.Stream, result *api.Check) error {
	sms := r.GPU.SMs
	steps := min(sms*sms*sms, 1<<15)
	timed := harness.Census{Name: "float16 at full rate", Census: stream.Rate(steps), Timed: true}
	polls, err := r.OnEverySM(timed, timed, timed)
	var best float64
	for _, poll := range polls {
		poll.Findings.Report(result)
		best = max(best, kernels.StreamFLOP(r.GPU, steps)/poll.Seconds)
	}
	if err == nil && result.Status == api.Pass {
		measure(result, suite.TensorRate, best)
		result.Detail += fmt.Sprintf("; float16 from registers %.0f TFLOP/s", best/1e12)
	}
	return err
}
