package checks

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkMemory catches stuck bits and aliased addresses: every word holds a value of
// its own, and then the inverse.
func checkMemory(rng *rand.Rand) trial {
	pattern := kernels.RandomPattern(rng)
	backgrounds := []uint64{0, 0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff, rng.Uint64(), rng.Uint64()}

	return func(r *run) (result api.Check, err error) {
		region, total, err := r.takeMemory()
		if err != nil {
			return result, err
		}
		defer func() { err = cmp.Or(err, region.Free()) }()

		tested := region.Bytes()
		share := fmt.Sprintf("%s of %s (%.1f%%)", format.Bytes(tested), format.Bytes(total), 100*float64(tested)/float64(total))
		result = suite.Passed("%s", share)
		measure(&result, "tested_bytes", tested)
		measure(&result, "total_bytes", total)
		r.notCovered("%s of memory, in use or held back", format.Bytes(total-tested))

		if err := r.writeAndVerify(region, pattern, &result); err != nil || result.Status == api.Fail {
			return result, err
		}
		if r.plan.Level == api.Deep {
			err = r.movingInversions(region, backgrounds, &result)
		}
		if 2*tested < total && !r.Gentle && !r.GPU.Integrated && !r.isChipToChip() {
			suite.Flag(&result, api.ReasonNoMemory, "only "+share+" was free to test. Test again when the GPU is idle")
		}
		return result, err
	}
}

// takeMemory allocates all that may be tested.
func (r *run) takeMemory() (region harness.Region, total int, err error) {
	if err := r.FreeWorkspace(); err != nil {
		return nil, 0, err
	}
	free, total, err := cuda.MemoryInfo()
	if err != nil {
		return nil, 0, err
	}
	size := free - min(256<<20, free/64) // for the driver's page tables
	switch {
	case r.GPU.Integrated:
		size = min(size/4, 1<<30) // this is the host's memory
	case r.Gentle:
		size = free - min(1<<30, free/4) // windows may open meanwhile
	case r.isChipToChip():
		size = free - min(4<<30, free/8) // the kernel allocates here too, and kills processes if it cannot
	}
	region, err = r.Allocate(size)
	return region, total, err
}

func (r *run) isChipToChip() bool {
	return r.Card != nil && r.Card.ChipToChip()
}

func (r *run) writeAndVerify(region harness.Region, pattern kernels.Pattern, result *api.Check) error {
	writing, verifying := math.Inf(1), math.Inf(1)
	for _, p := range []kernels.Pattern{pattern, pattern.Inverse()} {
		wrote, err := r.Write(region, p)
		if err != nil {
			return err
		}
		damage, read, err := r.Read(kernels.Verify, region, p)
		r.ReportDamage(result, damage, "address pattern")
		if err != nil || result.Status == api.Fail {
			return err
		}
		writing, verifying = min(writing, wrote), min(verifying, read)
	}

	// So little would measure the cache.
	if region.Bytes() < 8*r.GPU.L2 {
		return nil
	}
	write := float64(region.Bytes()) / writing
	verify := float64(region.Bytes()) / verifying
	pin := r.GPU.PinRate()
	measure(result, suite.WriteRate, write)
	measure(result, suite.VerifyRate, verify)
	result.Detail += fmt.Sprintf("; write %s, verify %s", format.Rate(write), format.Rate(verify))
	if pin == 0 {
		return nil
	}
	measure(result, suite.PinRate, pin)
	result.Detail += fmt.Sprintf(" (%.0f%% and %.0f%% of the pin rate)", 100*write/pin, 100*verify/pin)
	floor := r.memoryFloor()
	for _, key := range []string{suite.WriteRate, suite.VerifyRate} {
		if r.report.SpeedsJudged && result.Measurements[key] < floor*pin {
			suite.FlagSlow(result, fmt.Sprintf("under %.0f%% of the pin rate, twice", 100*floor), key)
		}
	}
	return nil
}

// memoryFloor is the least share of the pin rate that sound memory reaches. GDDR's ECC takes some of its bandwidth.
func (r *run) memoryFloor() float64 {
	const narrowestHBM = 1024 // bits, in one stack
	if r.GPU.BusWidthBits >= narrowestHBM {
		return 0.7
	}
	return 0.5
}

// movingInversions catches a write that disturbs another cell. Each background is
// inverted going up, then restored going down, and read before each write.
func (r *run) movingInversions(region harness.Region, backgrounds []uint64, result *api.Check) error {
	done := 0
	for deadline := r.deadline(4 * time.Second); done < len(backgrounds) && (done == 0 || time.Now().Before(deadline)); done++ {
		pattern := kernels.Pattern{Start: backgrounds[done]}
		if _, err := r.Write(region, pattern); err != nil {
			return err
		}
		for _, pass := range []kernels.Pass{kernels.InvertUp, kernels.InvertDown, kernels.Verify} {
			damage, _, err := r.Read(pass, region, pattern)
			r.ReportDamage(result, damage, "moving inversions")
			if err != nil || result.Status == api.Fail {
				return err
			}
			pattern = pattern.Inverse()
		}
	}
	measure(result, "inversion_patterns", done)
	result.Detail += fmt.Sprintf("; moving inversions of %d of %d patterns", done, len(backgrounds))
	return nil
}
