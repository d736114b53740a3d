package driver

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/driver/dl"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/mathref/floats"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/kernels"
)

var faultTrials = flag.Int("faults", 0, "stage this `many` single wrong results in each kind of unit, in whole batches, and every band of exponents")

// A faultSite is a kernel, and the unit of the simulator that computes its results.
type faultSite struct {
	harness.PerSM
	unit string
	// format holds the exponents that its results should have. It is zero for integers.
	format floats.Format
	// batchSteps take it through one batch of full length.
	batchSteps int
}

func scalarSites(t *testing.T, rng *rand.Rand) (sites []faultSite) {
	parts := kernels.UnitParts(rng)
	for _, unit := range []struct {
		name   string
		format floats.Format
	}{
		{"integer", floats.Format{}}, {"float32", floats.Float32}, {"float64", floats.Float64}, {"float16", floats.Float16},
		{"bfloat16", floats.BFloat16}, {"conversion", floats.Float32}, {"special", floats.Float32},
		{"shuffle", floats.Format{}}, {"shared", floats.Format{}},
	} {
		// Every step ends in a digest, so a longer batch hides no more than a short one.
		sites = append(sites, faultSite{sustainedKernel(partNamed(t, parts, unit.name)), unit.name, unit.format, 4})
	}
	return sites
}

func tensorSites(t *testing.T, rng *rand.Rand) (sites []faultSite) {
	parts := kernels.TensorParts(rng)
	for _, part := range []struct {
		name   string
		format floats.Format
	}{
		{"float16", floats.Float16}, {"bfloat16", floats.BFloat16}, {"tf32", floats.TF32}, {"int8", floats.Format{}},
		{"fp8", floats.E4M3}, {"float64", floats.Float64},
		{"wgmma float16", floats.Float16}, {"wgmma bfloat16", floats.BFloat16}, {"wgmma tf32", floats.TF32},
		{"wgmma int8", floats.Format{}}, {"wgmma e4m3", floats.E4M3}, {"wgmma e5m2", floats.E5M2}, {"tiled product", floats.BFloat16},
	} {
		k := sustainedKernel(partNamed(t, parts, part.name))
		sites = append(sites, faultSite{k, "tensor", part.format, k.StepsOfTwoBatches()})
	}
	return sites
}

// faultBench stages faults in one SM of the simulated GPU in this process.
type faultBench struct {
	t    *testing.T
	node *simtest.Node
	*harness.Harness
}

func newFaultBench(t *testing.T) faultBench {
	if simtest.OnHardware() {
		t.Skip("needs the simulator's faults")
	}
	n := simtest.NewNode(t)
	n.BaseScenario = nil
	n.SetScenario()
	t.Setenv("GPUD_SIM_SCENARIO", n.Path("scenario"))
	return faultBench{t, n, newHarness(t)}
}

// names reports whether the kernel names the SM, and no other, when the SM has this fault.
func (b faultBench) names(site faultSite, sm int, fault string) bool {
	b.node.SetScenario(fmt.Sprintf("gpu 0 faulty_sms=%d faulty_unit=%s %s", sm, site.unit, fault))
	findings := must(b.OnEverySM(site.PerSM))(b.t)[0].Findings
	if named := findings.SMs(); len(findings) > 0 && !slices.Equal(named, []int{sm}) {
		b.t.Errorf("%s, with %s on SM %d: %v", site.Name, fault, sm, findings)
	}
	return len(findings) > 0
}

// countResults returns how many results the unit of one SM gives in one launch.
func (b faultBench) countResults(site faultSite) int {
	if b.names(site, 0, "faulty_operation=-1") {
		b.t.Fatalf("%s fails with no fault", site.Name)
	}
	count, _ := must(dl.Open("libcuda.so.1"))(b.t).Lookup("simFaultyUnitResults")
	return count.Call()
}

// catchRate stages single wrong results, and returns the share that named the SM.
func (b faultBench) catchRate(rng *rand.Rand, sites []faultSite, trials int) float64 {
	// The shares are given for these bits of a result, or of the low word of a larger one.
	edges := []int{0, 1, 2, 3, 4, 8, 16, 64}
	staged, caught := make([]int, len(edges)-1), make([]int, len(edges)-1)
	results := make([]int, len(sites))
	allCaught := 0
	for trial := range trials {
		site := sites[trial%len(sites)]
		if *faultTrials > 0 {
			site.Steps = site.batchSteps
		}
		if trial < len(sites) {
			results[trial] = b.countResults(site)
		}
		bit := rng.IntN(32)
		if site.format == floats.Float64 {
			bit = rng.IntN(64)
		}
		group := slices.IndexFunc(edges, func(edge int) bool { return edge > bit }) - 1
		staged[group]++
		fault := fmt.Sprintf("faulty_operation=%d faulty_bit=%d", 1+rng.IntN(results[trial%len(sites)]), bit)
		if b.names(site, rng.IntN(b.GPU.SMs), fault) {
			caught[group]++
			allCaught++
		}
	}
	var shares []string
	for i := range staged {
		shares = append(shares, fmt.Sprintf("bits %d-%d: %d of %d", edges[i], edges[i+1]-1, caught[i], staged[i]))
	}
	b.t.Logf("caught %d of %d; %s", allCaught, trials, strings.Join(shares, ", "))
	return float64(allCaught) / float64(trials)
}

func TestASingleWrongResultNamesItsSM(t *testing.T) {
	for _, kind := range []struct {
		name   string
		sites  func(*testing.T, *rand.Rand) []faultSite
		trials int
		least  float64
	}{{"scalar", scalarSites, 45, 0.99}, {"tensor", tensorSites, 26, 0.9}} {
		t.Run(kind.name, func(t *testing.T) {
			rng := seeded(1)
			if rate := newFaultBench(t).catchRate(rng, kind.sites(t, rng), max(kind.trials, *faultTrials)); rate < kind.least {
				t.Errorf("only %.1f%% were caught", 100*rate)
			}
		})
	}
}

// In a plain sum, an even number of these would cancel.
func TestASteadyFaultInTheTopBitNamesItsSM(t *testing.T) {
	b, rng := newFaultBench(t), seeded(1)
	sites := scalarSites(t, rng)
	for _, p := range kernels.CacheParts(rng, math.MaxInt) {
		sites = append(sites, faultSite{PerSM: sustainedKernel(p), unit: "cache"})
	}
	for _, site := range append(sites, tensorSites(t, rng)...) {
		// There they cancel in the accumulator itself.
		if strings.HasSuffix(site.Name, "int8") {
			continue
		}
		if !b.names(site, 2, "faulty_bit=31") {
			t.Errorf("%s, in unit %s, missed it", site.Name, site.unit)
		}
	}
}

// The kernels run their fewest steps, and the fault is in the lowest bit.
func TestEveryBandOfExponentsNamesItsSM(t *testing.T) {
	b, rng := newFaultBench(t), seeded(1)
	bands := 0
	for _, site := range append(scalarSites(t, rng), tensorSites(t, rng)...) {
		if site.format == (floats.Format{}) {
			continue
		}
		lowest, highest := site.format.MinExponent(), site.format.MaxExponent()
		if site.unit == "special" {
			lowest = 1 - highest // it flushes subnormal results
		}
		width := max(4, (highest-lowest)/128)
		stride := width
		if *faultTrials == 0 {
			stride = highest - lowest - width + 1 // only the two ends
		}
		for first := lowest; first <= highest; first += stride {
			bands++
			first = min(first, highest-width+1)
			if !b.names(site, rng.IntN(b.GPU.SMs), fmt.Sprintf("faulty_exponents=%d,%d", first, first+width-1)) {
				t.Errorf("%s, in unit %s, missed exponents %d to %d", site.Name, site.unit, first, first+width-1)
			}
		}
	}
	t.Logf("%d bands", bands)
}
