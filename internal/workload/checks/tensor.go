package checks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// checkTensor catches a bad tensor core, and names its SM and the data type.
func checkTensor(rng *rand.Rand) trial {
	parts := kernels.TensorParts(rng)
	return func(r *run) (api.Check, error) {
		if !slices.ContainsFunc(parts, func(p kernels.Part) bool { return p.Missing(r.GPU) == "" }) {
			return suite.Skipped("this card has no tensor cores"), nil
		}
		if missed := kernels.TensorPathsMissed(r.GPU); missed != "" {
			r.notCovered("%s, except through the deep level's cublas check", missed)
		}
		result, err := r.runParts(parts, 13*time.Millisecond)
		if err != nil || result.Status != api.Pass {
			return result.Check, err
		}
		result.Detail = describePaths(result.passed) + " on every SM"
		if r.measuresSpeed() && !r.Gentle {
			result.reportRates()
		}
		return result.Check, nil
	}
}

func describePaths(passed []string) string {
	var types []string
	wgmmaTypes := 0
	for _, name := range passed {
		switch {
		case name == kernels.TiledProduct, strings.HasSuffix(name, kernels.Mixed):
		case strings.HasPrefix(name, kernels.WGMMA):
			wgmmaTypes++
		default:
			types = append(types, name)
		}
	}
	if wgmmaTypes == 0 {
		return strings.Join(types, ", ")
	}
	text := fmt.Sprintf("mma.sync in %d types, wgmma in %d", len(types), wgmmaTypes)
	if slices.Contains(passed, kernels.TiledProduct) {
		text += " and a tiled product"
	}
	return text
}

// reportRates gives each type's rate by the fastest path that the card has.
func (p *partsResult) reportRates() {
	var shown []string
	for _, rate := range []struct {
		key, label string
		flops      float64
	}{
		{suite.TensorRate, "float16 from registers", p.rates[kernels.MMAFloat16]},
		{suite.BFloat16Rate, "bfloat16", max(p.rates[kernels.MMABFloat16], p.rates[kernels.WGMMABFloat16])},
		{suite.FP8Rate, "FP8", max(p.rates[kernels.MMAFP8], p.rates[kernels.WGMMAFP8])},
		{suite.TiledRate, "tiled", p.rates[kernels.TiledProduct]},
	} {
		if rate.flops > 0 {
			measure(&p.Check, rate.key, rate.flops)
			shown = append(shown, rate.label+" "+format.FLOPS(rate.flops))
		}
	}
	p.Detail += "; " + strings.Join(shown, ", ")
}
