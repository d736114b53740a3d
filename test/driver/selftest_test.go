package driver

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
	"github.com/gpud/gpud/selftest"
)

func runSelftest(t *testing.T, options selftest.Options) api.GPUReport {
	t.Helper()
	return must(selftest.Run(t.Context(), firstGPU(t).UUID, options))(t).GPUs[0]
}

func TestSelftestPassesAndLeavesNothingBehind(t *testing.T) {
	pin(t)
	free := func() (bytes int) {
		simtest.Check(t, device.With(0, func() (err error) {
			bytes, _, err = cuda.MemoryInfo()
			return err
		}))
		return bytes
	}
	runSelftest(t, selftest.Options{Level: api.Quick}) // the driver keeps some memory of its own after a first launch
	before := free()
	g := runSelftest(t, selftest.Options{})
	if g.Verdict != api.Healthy || len(g.SMs) != firstGPU(t).SMCount.Value {
		t.Errorf("%+v", g)
	}
	if after := free(); after < before {
		t.Errorf("%d bytes are still allocated", before-after)
	}
	wantCurrent(t, device.Stay)
}

func TestQuickLevelTakesLittleMemory(t *testing.T) {
	newHarness(t)
	before, _, err := cuda.MemoryInfo()
	simtest.Check(t, err)
	most := 0
	runSelftest(t, selftest.Options{Level: api.Quick, Progress: func(api.Check) {
		free, _, _ := cuda.MemoryInfo()
		most = max(most, before-free)
	}})
	t.Logf("took %d MiB", most>>20)
	if most <= 0 || most > 64<<20 {
		t.Errorf("took %d bytes beyond the context", most)
	}
}

func TestSelftestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report := must(selftest.Run(ctx, firstGPU(t).UUID, selftest.Options{Progress: func(api.Check) { cancel() }}))(t)
	if report.Verdict != api.Unknown || report.Reason != api.ReasonInterrupted {
		t.Errorf("%+v", report.Outcome)
	}
}

func TestEveryCheckCatchesItsInjectedBit(t *testing.T) {
	for _, c := range checks.All {
		// A real machine need not have cuBLAS.
		if c.Name == "cublas" && simtest.OnHardware() && runSelftest(t, selftest.Options{Only: []string{c.Name}}).Checks[0].Status == api.Skip {
			continue
		}
		for seed := uint64(0); seed < 3 && !c.NeedsSeveralGPUs(); seed++ {
			g := runSelftest(t, selftest.Options{Only: []string{c.Name}, Inject: c.Name, Seed: api.Some(seed)})
			if g.Verdict != api.Unhealthy || g.Checks[0].Status != api.Fail || !g.Checks[0].Intermittent {
				t.Errorf("%s, seed %d: %+v", c.Name, seed, g.Checks)
			}
		}
	}
}

func TestInjectionIntoEachSMNamesIt(t *testing.T) {
	sms := runSelftest(t, selftest.Options{Only: []string{"sm"}}).SMs
	if len(sms) != firstGPU(t).SMCount.Value {
		t.Fatalf("saw only SMs %v", sms)
	}
	// The checks that run on every SM go through them all, and the others share them out.
	everywhere := []string{"sm", "tensor", "cache", "index"}
	others := slices.DeleteFunc(slices.Clone(checks.All), func(c checks.Check) bool { return !c.OnSMs || slices.Contains(everywhere, c.Name) })
	for i := range max(len(sms), len(others)) {
		sm := sms[i%len(sms)]
		names := []string{others[i%len(others)].Name}
		if i < len(sms) {
			names = append(names, everywhere...)
		}
		for _, name := range names {
			options := selftest.Options{Only: []string{name}, Inject: fmt.Sprintf("%s:sm=%d", name, sm)}
			if slices.Contains(everywhere, name) {
				options.Level = api.Quick
			}
			g := runSelftest(t, options)
			if c := g.Checks[0]; c.Status != api.Fail || !slices.Equal(c.BadSMs, []int{sm}) {
				t.Errorf("%s on SM %d: %+v", name, sm, c)
			}
		}
	}
}

// This reaches every kernel with little work, so that compute-sanitizer can follow it.
func TestEveryKernelRuns(t *testing.T) {
	// Under the sanitizer some SMs may seem slow.
	if g := runSelftest(t, selftest.Options{Level: api.Quick, Shared: true}); g.Verdict != api.Healthy {
		t.Errorf("%+v", g.Outcome)
	}
	r, rng := newHarness(t), seeded(1)
	wantRight(t, r, jobs.MathSweep(0, 0, 1<<12))

	region, pattern := must(r.AllocateWhole(r.GPU.SMs*kernels.MixedTileBytes))(t), kernels.RandomPattern(rng)
	defer func() { simtest.Check(t, region.Free()) }()
	must(r.Write(region, pattern))(t)
	burning := kernels.BurnPhases(rng, r.GPU)[0].Kernel.Reading(region.Start(), region.Bytes(), pattern)
	for _, c := range []kernels.PerSM{kernels.Model(rng), burning} {
		if findings := must(r.OnEverySM(harness.PerSM{PerSM: c}))(t)[0].Findings; len(findings) > 0 {
			t.Error(findings)
		}
	}
	r.Inject(rng, api.Optional[int]{})
	for i, pass := range []kernels.Pass{kernels.InvertUp, kernels.InvertDown, kernels.Verify} {
		damage, _, err := r.Read(pass, region, pattern)
		simtest.Check(t, err)
		if (len(damage.Words) == 1) != (i == 0) {
			t.Errorf("pass %d found %+v", i, damage)
		}
		pattern = pattern.Inverse()
	}
}
