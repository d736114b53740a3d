package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
)

func TestSoundCardsPassEveryLevel(t *testing.T) {
	for level, checks := range map[string]int{"quick": 11, "standard": 16, "deep": 17} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			r := report(simtest.NewNode(t, "gpus 2", "gpu * memory=24M", "gpu 0 sms=2", "gpu 1 name=Larger arch=89 sms=5 sm_id_step=3"), 0, "selftest", "--level", level)
			wantReasons(t, r, "", "")
			if g := r.GPUs[1]; len(g.Checks) != checks || !slices.Equal(g.SMs, []int{0, 3, 6, 9, 12}) || len(g.NotCovered) == 0 {
				t.Errorf("%+v", g)
			}
			for _, c := range r.GPUs[0].Checks {
				if c.Status == api.Pass && c.Measurements["verified_operations"] <= 0 {
					t.Errorf("%s verified nothing", c.Name)
				}
			}
		})
	}
}

func TestEachGenerationRunsWhatItHas(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 6", "gpu 0 arch=61", "gpu 1 arch=70", "gpu 2 arch=75", "gpu 3 arch=89", "gpu 4 arch=100", "gpu 5 arch=90")
	r := report(n, 0, "selftest", "--level", "quick", "--only", "atomics,tensor")
	for i, want := range []string{
		"", "float16 mixed", "float16 int8 mixed", "float16 bfloat16 tf32 int8 fp8 float64 mixed", "float16 bfloat16 tf32 int8 float64 mixed",
		"float16 bfloat16 tf32 int8 float64 wgmma float16 wgmma bfloat16 wgmma e4m3 tiled product wgmma tf32 wgmma int8 wgmma e5m2 mixed wgmma mixed",
	} {
		var passed []string
		for _, part := range checkOf(t, r.GPUs[i], "tensor").Parts {
			if part.Status == api.Pass {
				passed = append(passed, part.Name)
			}
		}
		if got := strings.Join(passed, " "); got != want {
			t.Errorf("gpu %d tested %q, want %q", i, got, want)
		}
	}
	wantReasons(t, report(n, 3, "selftest", "--only", "tensor", "--gpu", "0"), api.ReasonNothingTested)
}

func TestNotCoveredListsOnlyWhatTheCardHas(t *testing.T) {
	for _, c := range []struct{ scenario, env, has, lacks string }{
		{"gpus 1", "", "texture and video", "ray-tracing|tcgen05|wgmma|links between"},
		{"gpus 1", "CUDA_FORCE_PTX_JIT=1", "wgmma", "tcgen05"},
		{"gpus 1\ngpu 0 sms=1", "", "bulk tensor copies", "wgmma"},
		{"gpus 1\ngpu 0 arch=100", "", "tcgen05", "wgmma|ray-tracing"},
		{"gpus 2\ngpu 0 arch=89", "", "ray-tracing.*links between GPUs", "FP8"},
	} {
		t.Run(c.scenario+c.env, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, c.scenario)
			if c.env != "" {
				n = n.With(c.env)
			}
			got := strings.Join(report(n, 0, "selftest", "--gpu", "0", "--only", "tensor").GPUs[0].NotCovered, "; ")
			if !regexp.MustCompile(c.has).MatchString(got) || regexp.MustCompile(c.lacks).MatchString(got) {
				t.Errorf("not covered: %s", got)
			}
		})
	}
}

// The fault is the lowest bit of each result, which any tolerance would hide.
func TestEveryCheckNamesAFaultySM(t *testing.T) {
	t.Parallel()
	// Each failure is run again, which under the race detector can outlast the default limit.
	g := report(simtest.NewNode(t, "gpus 1", "gpu 0 faulty_sms=2"), 1, "selftest", "--timeout", "10m").GPUs[0]
	for _, kind := range checks.All {
		if !kind.OnSMs {
			continue
		}
		if c := checkOf(t, g, kind.Name); c.Status != api.Fail || !slices.Equal(c.BadSMs, []int{2}) || c.Intermittent {
			t.Errorf("%+v", c)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, c := range []struct {
		fault, check string
		exit         int
		status       api.Status
		says         string
	}{
		{"faulty_sms=3 faulty_kernel=sm_float64", "sm", 1, api.Fail, "SM 3: float64: wrong result"},
		{"faulty_sms=1 faulty_kernel=sm_special", "sm", 1, api.Fail, "SM 1: special"},
		{"faulty_sms=0,1 faulty_kernel=sm_special", "sm", 1, api.Fail, "none has a majority"},
		{"faulty_sms=0,1,3 faulty_kernel=sm_shared", "sm", 1, api.Fail, "SMs 0-1,3: shared"},
		{"faulty_sms=0,1,2,3 faulty_kernel=sm_integer", "sm", 1, api.Fail, "on every SM"},
		{"sms=8 faulty_sms=4,5", "kldiv", 1, api.Fail, "SMs 4-5"},
		{"faulty_sms=2 faulty_kernel=tensor_tf32", "tensor", 1, api.Fail, "SM 2: tf32"},
		{"faulty_sms=2 faulty_kernel=tensor_float16", "tensor", 1, api.Fail, "SM 2: float16: wrong result; also mixed"},
		{"faulty_sms=2 faulty_kernel=wgmma_e4m3", "tensor", 1, api.Fail, "SM 2: wgmma e4m3"},
		{"faulty_sms=1 faulty_unit=bulk_copy faulty_operation=2", "tensor", 1, api.Fail, "tiled product: wrong result"},
		{"faulty_sms=0,1,2,3 faulty_unit=bulk_copy", "tensor", 1, api.Fail, "tiled product"},
		{"faulty_sms=3 faulty_unit=float32 faulty_operation=12345", "sm", 1, api.Fail, "SM 3: float32: wrong result (intermittent"},
		{"faulty_sms=3 faulty_unit=bfloat16 faulty_exponents=-90,-87", "sm", 1, api.Fail, "SM 3: bfloat16"},
		{"faulty_sms=1 faulty_unit=cache faulty_kernel=cache_constant faulty_operation=99", "cache", 1, api.Fail, "SM 1: constant"},
		{"faulty_sms=1 faulty_unit=cache faulty_kernel=cache_l1 faulty_operation=99", "cache", 1, api.Fail, "SM 1: l1"},
		{"faulty_sms=2 faulty_unit=integer faulty_bit=29", "index", 1, api.Fail, "SM 2: gather: wrong result; also scatter, division, routing"},
		{"\ncall cuTensorMapEncodeTiled return=1", "tensor", 3, api.Error, "cuTensorMapEncodeTiled"},
		{"faulty_sms=1 faulty_launches=1", "sm", 1, api.Fail, "intermittent"},
		{"stuck_low=0x1000,3", "sm", 1, api.Fail, "in its memory"},
		{"stuck_low=0x6080,3", "model", 1, api.Fail, "at one place in memory"},
		{"\ncall cuMemHostAlloc return=2", "pcie", 3, api.Error, "cannot pin 2 MiB of host memory"},
		{"absent_sm=2", "sm", 3, api.Error, "only 3 of 4 SMs"},
		{"slow_sm=3", "sm", 0, api.Warn, "SM 3 took over 25% more cycles"},
		{"stuck_high=0x2000203,5", "memory", 1, api.Fail, "1 wrong word, first at offset 0x2000000, bit 29"},
		{"stuck_low=0x3e00200,0", "memory", 1, api.Fail, "first at offset 0x3e00000, bit 0"},
		{"alias=4M,36M", "memory", 1, api.Fail, "512 wrong words"},
		{"slow_clock=510", "sm", 0, api.Warn, "the clock stays at 510 of 1980 MHz under light load. See"},
		{"slow_clock=510 clock_reasons=0x2", "sm", 0, api.Warn, "(the driver says application_clocks)"},
		{"slow_clock=1000", "sm", 0, api.Pass, "at 1000 MHz"},
		{"slow_clock=510 virtual", "sm", 0, api.Pass, "at 510 MHz"},
		{"slow_clock=510 faulty_kernel=sm_float", "sm", 0, api.Pass, "at 1980 MHz"},
		{"memory_percent=65 bus_width=1024", "memory", 0, api.Warn, "under 70% of the pin rate"},
		{"memory_percent=75 bus_width=1024", "memory", 0, api.Pass, "75% of the pin rate"},
		{"memory_percent=45", "memory", 0, api.Warn, "under 50% of the pin rate"},
		{"memory_percent=55", "memory", 0, api.Pass, "55% of the pin rate"},
		{"memory_percent=20 virtual", "memory", 0, api.Pass, "98.4%"},
		{"memory_percent=20 display", "memory", 0, api.Pass, "(75.0%)"},
		{"memory_percent=20 integrated", "memory", 0, api.Pass, "15.8 MiB of 64 MiB"},
		{"c2c", "memory", 0, api.Pass, "(87.5%)"},
		{"c2c used=50M", "memory", 0, api.Pass, "of 64 MiB"},
		{"pcie_percent=9", "pcie", 0, api.Warn, "under 10% of the link's rate"},
		{"pcie_percent=9 c2c", "pcie", 0, api.Pass, "to the host"},
		{"link_generation=1", "pcie", 0, api.Warn, "stays at Gen1 x16 under load"},
		{"link_generation=4 slot_generation=4", "pcie", 0, api.Pass, "Gen4 x16"},
		{"\ncall cuMemcpyHtoDAsync_v2 corrupt", "pcie", 1, api.Fail, "copy to the GPU: 1 wrong word"},
		{"\ncall cuMemcpyDtoHAsync_v2 corrupt", "pcie", 1, api.Fail, "copy to the host: 1 wrong word"},
		{"\ncall cuMemcpyDtoHAsync_v2 nth=2 return=0", "pcie", 1, api.Fail, "copy to the host: 1 wrong word"},
		{"\ncall cuMemAlloc_v2 nth=2 return=2", "memory", 0, api.Pass, "98.4%"},
		{"used=50M\ncall nvmlDeviceGetMemoryInfo* return=3", "memory", 3, api.Error, "was free to test"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			r := report(simtest.NewNode(t, "gpus 1", "gpu 0 "+c.fault), c.exit, "selftest", "--only", c.check, "--seed", "1")
			got := checkOf(t, r.GPUs[0], c.check)
			simtest.Holds(t, got.Detail, c.says)
			if got.Status != c.status {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestGPUsAreComparedWithTheirSiblings(t *testing.T) {
	const allSMs = " faulty_sms=0,1,2,3"
	wrong, slow, split := api.ReasonWrongResult, api.ReasonSlow, api.ReasonGPUsDisagree
	for _, c := range []struct {
		scenario, check string
		exit            int
		want            []api.Reason
		says            string
	}{
		{"gpus 3\ngpu 1" + allSMs, "model", 1, []api.Reason{"", wrong, ""}, "differ from those of 2 other GPUs"},
		{"gpus 2\ngpu 1" + allSMs, "model", 3, []api.Reason{split, split}, "no majority"},
		{"gpus 3\ngpu * mig=0\ngpu 0 mig=0,1,2" + allSMs, "model", 1, []api.Reason{wrong, wrong, wrong, "", ""}, "2 other GPUs"},
		{"gpus 2\ngpu 1 name=Other" + allSMs, "model", 0, []api.Reason{"", ""}, ""},
		{"gpus 3\ngpu 2 memory_percent=78", "memory", 0, []api.Reason{"", "", slow}, "18% behind"},
		{"gpus 2\ngpu 1 memory_percent=85", "memory", 0, []api.Reason{"", ""}, ""},
		{"gpus 2\ngpu 0 tensor_percent=70", "tensor", 0, []api.Reason{slow, ""}, "the tensor rate is"},
		{"gpus 2\ngpu * tensor_percent=10", "tensor", 0, []api.Reason{"", ""}, ""},
		{"gpus 2\ngpu 0 pcie_percent=60", "pcie", 0, []api.Reason{slow, ""}, "the copy to GPU is"},
		{"gpus 2\ngpu 0 slot_generation=3 link_generation=3", "pcie", 0, []api.Reason{"", ""}, ""},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			t.Parallel()
			r := report(simtest.NewNode(t, c.scenario), c.exit, "selftest", "--only", c.check)
			wantReasons(t, r, c.want...)
			simtest.Holds(t, r.Detail, c.says)
		})
	}
}

func TestCopiesToTheHostTakeTurns(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "call cuMemcpyHtoDAsync_v2 delay_ms=20")
	report(n, 0, "selftest", "--only", "pcie")
	var gpus []string
	for _, call := range n.Calls("cuMemcpyHtoDAsync_v2") {
		gpus = append(gpus, strings.Fields(call)[1])
	}
	if len(slices.Compact(slices.Clone(gpus))) != 4 {
		t.Errorf("the copies were in the order %v", gpus)
	}
}

func TestASeedReplaysARun(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1")
	digest := func(args ...string) (string, uint64) {
		r := report(n, 0, append([]string{"selftest"}, args...)...)
		return checkOf(t, r.GPUs[0], "model").Digest, r.Seed
	}
	first, _ := digest("--only", "model", "--seed", "0")
	again, _ := digest("--only", "kldiv,model", "--seed", "0")
	fresh, seed := digest("--only", "model")
	if first != again || first == fresh || seed == 0 || seed >= 1<<53 {
		t.Errorf("digests %s, %s and %s; fresh seed %d", first, again, fresh, seed)
	}
}

func TestInjectedReportsSaySo(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2")
	r := report(n, 1, "selftest", "--only", "peer", "--inject", "peer")
	wantReasons(t, r, api.ReasonWrongResult, api.ReasonWrongResult)
	if !r.Injected {
		t.Error("the report is not marked")
	}
	wantReasons(t, report(n, 3, cheap("--gpu", "0", "--inject", "kldiv:sm=9")...), api.ReasonNotInjected)
}

func TestCopiesFromAFarSocketAreNotJudged(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu 0 pcie_percent=9")
	n.Write("host/sys/bus/pci/devices/0000:1b:00.0/local_cpulist", "1000-1007,1010\n")
	wantReasons(t, report(n, 0, "selftest", "--only", "pcie"), "", "")
	if got := simtest.RunJSON[api.List](n, 0, "list").GPUs[0].CPUAffinity.Value; got != "1000-1007,1010" {
		t.Errorf("its nearest CPUs are %s", got)
	}
}
