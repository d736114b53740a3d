package driver

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/kernels"
)

func partNamed(t *testing.T, parts []kernels.Part, name string) kernels.Part {
	t.Helper()
	i := slices.IndexFunc(parts, func(p kernels.Part) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("there is no part %q", name)
	}
	return parts[i]
}

// sustainedKernel returns the part's kernel that runs at full rate.
func sustainedKernel(p kernels.Part) harness.PerSM {
	return harness.PerSM{Name: p.Name, PerSM: p.Kernels[len(p.Kernels)-1]}
}

// The tiled product must go round its ring of stages, and the others into later batches.
func TestSustainedKernelsKeepTheirAnswerAndFollowTheirSalt(t *testing.T) {
	r, rng := newHarness(t), seeded(1)
	for _, p := range slices.Concat(kernels.UnitParts(rng), kernels.TensorParts(rng), kernels.CacheParts(rng, math.MaxInt), kernels.IndexParts(rng)) {
		if p.Missing(r.GPU) != "" {
			continue
		}
		k := sustainedKernel(p)
		k.Steps += 5
		if p.Name == "l1" || p.Name == "async copy" {
			k.Steps += 64 // a salt changes their third pattern
		}
		salted := k
		salted.Salt += 12345
		votes := must(r.OnEverySM(k, salted))(t)
		if len(votes[0].Findings)+len(votes[1].Findings) > 0 {
			t.Errorf("%s: %v, %v", p.Name, votes[0].Findings, votes[1].Findings)
		}
		// Constants and mma.sync's fragments are fixed for a launch, and only take turns.
		isFixed := p.Name == "constant" || slices.Contains([]string{"float16", "bfloat16", "tf32", "int8", "fp8", "float64"}, p.Name) && len(p.Kernels) == 1
		if !isFixed && slices.Equal(votes[0].Results, votes[1].Results) {
			t.Errorf("%s gave the same results under another salt", p.Name)
		}
	}
}

// Under a profiler a launch seems so slow that the check would never lengthen it. These
// have about the steps of the quick level.
func TestCachesForAProfiler(t *testing.T) {
	needHardware(t)
	r := newHarness(t)
	for _, p := range kernels.CacheParts(seeded(1), math.MaxInt) {
		k := sustainedKernel(p)
		k.Steps = 64
		if findings := must(r.OnEverySM(k))(t)[0].Findings; len(findings) > 0 {
			t.Error(findings)
		}
	}
}

func TestAKernelThatTheCardLacksIsRefused(t *testing.T) {
	b := newFaultBench(t)
	for arch, name := range map[int]string{89: kernels.WGMMABFloat16, 100: kernels.TiledProduct, 75: kernels.MMABFloat16} {
		b.node.SetScenario(fmt.Sprint("gpu 0 arch=", arch))
		k := sustainedKernel(partNamed(t, kernels.TensorParts(seeded(1)), name))
		if _, err := b.OnEverySM(k); errcode.Of(err) != api.ReasonKernelsNotLoaded {
			t.Errorf("%s on sm_%d: %v", name, arch, err)
		}
	}
}

func TestSustainFillsItsBudgetInShortLaunches(t *testing.T) {
	b := newFaultBench(t)
	b.node.BaseScenario = []string{"node log=" + b.node.Path("calls")}
	b.node.SetScenario("gpu 0 result_ns=50") // a step takes 0.2 ms
	k := sustainedKernel(partNamed(t, kernels.IndexParts(seeded(1)), "gather"))
	totals := must(b.Sustain(harness.Budget{Total: 5 * time.Millisecond, LongestLaunch: time.Millisecond}, k))(t)[0]
	if totals.Seconds < 0.005 || totals.Seconds > 0.0056 || len(totals.Findings) > 0 {
		t.Errorf("%+v", totals)
	}
	simtest.Equal(t, "launches", len(b.node.Calls("cuLaunchKernel")), 6)
	simtest.Equal(t, "operations", totals.Operations, 25*k.Operations(b.GPU))
}
