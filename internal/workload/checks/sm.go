package checks

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkSMs catches one bad unit in one SM, and names both.
func checkSMs(rng *rand.Rand) trial {
	parts := kernels.UnitParts(rng)
	pace := harness.PerSM{Name: "pace", PerSM: kernels.Pace(rng)}
	light := harness.PerSM{Name: "light load", PerSM: kernels.LightLoad(parts)}

	return func(r *run) (api.Check, error) {
		units, err := r.runParts(parts, 10*time.Millisecond)
		result := units.Check
		if err != nil {
			return result, err
		}
		votes, err := r.OnEverySM(pace)
		if err != nil {
			return result, err
		}
		seen := len(votes[0].Cycles)
		measure(&result, suite.SMCount, r.GPU.SMs)
		measure(&result, "sms_seen", seen)
		votes[0].Findings.Report(&result)
		if result.Status != api.Pass {
			return result, nil
		}

		result.Detail = fmt.Sprintf("%d units at full rate, alone and mixed, on %d of %d SMs", len(units.passed)-1, seen, r.GPU.SMs)
		if votes[0].Schedulers < 4 {
			r.notCovered("some warp schedulers, which the GPU gave no work")
		}
		if err := r.judgeClock(units.hertz, light, &result); err != nil {
			return result, err
		}
		if r.measuresSpeed() && !r.Gentle {
			r.reportFloat32(units.rates[kernels.Float32Unit], &result)
		}
		if r.report.SpeedsJudged {
			err = r.judgePace(pace, votes[0].Cycles, &result)
		}
		return result, err
	}
}

// reportFloat32 takes multiply-adds a second. The limit is one in each lane at each tick of the maximum clock.
func (r *run) reportFloat32(rate float64, result *api.Check) {
	const flopEach = 2
	measure(result, suite.Float32Rate, flopEach*rate)
	result.Detail += "; float32 " + format.FLOPS(flopEach*rate)
	if limit := float64(r.Cores) * float64(r.report.Load.MaxSMClockMHz) * 1e6; limit > 0 {
		measure(result, suite.Float32Limit, flopEach*limit)
	}
}

// judgePace warns of SMs that lag in three measurements out of three.
func (r *run) judgePace(pace harness.PerSM, cycles map[int]int, result *api.Check) error {
	slow := laggards(cycles)
	for tries := 1; tries < 3 && len(slow) > 0; tries++ {
		votes, err := r.OnEverySM(pace)
		if err != nil {
			return err
		}
		votes[0].Findings.Report(result)
		again := laggards(votes[0].Cycles)
		slow = slices.DeleteFunc(slow, func(sm int) bool { return !slices.Contains(again, sm) })
	}
	result.SlowSMs = slow
	if len(slow) > 0 {
		suite.Flag(result, api.ReasonSlow, format.SMs(slow)+" took over 25% more cycles than the others")
	}
	return nil
}

func laggards(cycles map[int]int) []int {
	if len(cycles) == 0 {
		return nil
	}
	usual := suite.Median(slices.Collect(maps.Values(cycles)))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(cycles)), func(sm int) bool { return 4*cycles[sm] <= 5*usual })
}
