package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// withCuBLAS adds a check that passes, so that the verdict shows what the cublas check adds.
func withCuBLAS(n *simtest.Node, exit int, more ...string) api.Report {
	return report(n, exit, append([]string{"selftest", "--only", "pcie,cublas"}, more...)...)
}

func partsWith(status api.Status, c api.Check) string {
	var names []string
	for _, part := range c.Parts {
		if part.Status == status {
			names = append(names, part.Name)
		}
	}
	return strings.Join(names, " ")
}

func cuBLASGaps(g api.GPUReport) []string {
	return slices.DeleteFunc(slices.Clone(g.NotCovered), func(gap string) bool { return !strings.Contains(gap, "cuBLAS") })
}

func TestCuBLASRunsTheTypesOfEachCard(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 3", "gpu 0 sms=5", "gpu 1 arch=80", "gpu 2 arch=75")
	r := withCuBLAS(n, 0)
	for i, want := range []string{
		"float64 float32 tf32 float16 bfloat16 int8 e4m3 e5m2", "float64 float32 tf32 float16 bfloat16 int8", "float64 float32 float16 int8",
	} {
		if c := checkOf(t, r.GPUs[i], "cublas"); c.Status != api.Pass || partsWith(api.Pass, c) != want || len(cuBLASGaps(r.GPUs[i])) > 0 {
			t.Errorf("gpu %d: want %s, and no gap: %+v, %q", i, want, c, r.GPUs[i].NotCovered)
		}
	}
	c := checkOf(t, r.GPUs[0], "cublas")
	simtest.Holds(t, c.Detail, "cuBLAS 13.0.0, 128 × 128 × 160", "e5m2 20")
	if got, want := c.Measurements["verified_operations"], 2*128*128*160*len(n.Calls("cublasLtMatmul gpu=0")); got != float64(want) {
		t.Errorf("it verified %v operations, of the %d that it ran", got, want)
	}
	for _, object := range []string{"cublasLt", "cublasLtMatmulDesc", "cublasLtMatrixLayout", "cublasLtMatmulPreference"} {
		if created, destroyed := len(n.Calls(object+"Create ")), len(n.Calls(object+"Destroy ")); created == 0 || destroyed != created {
			t.Errorf("%d calls of %sCreate, and %d of Destroy", created, object, destroyed)
		}
	}
}

// Both runs on random operands are wrong alike, so only the checksums can tell.
func TestCuBLASFindsAnElementThatIsAlwaysWrong(t *testing.T) {
	t.Parallel()
	r := withCuBLAS(simtest.NewNode(t, "gpus 2", "gpu 1 sms=5 arch=75", "call cublasLtMatmul gpu=1 corrupt"), 1)
	wantReasons(t, r, "", api.ReasonWrongResult)
	c := checkOf(t, r.GPUs[1], "cublas")
	if c.Detail != "float64: row 64, column 127 is off by 2; also float32, float16, int8" || c.Intermittent || partsWith(api.Pass, c) != "" {
		t.Errorf("%+v", c)
	}
}

func TestFaultsOfCuBLASAreNotTheCards(t *testing.T) {
	for _, c := range []struct {
		name, scenario string
		status         api.Status
		detail, gap    string
	}{
		{"old driver", "node cuda=12040", api.Skip, "libcublasLt.so.13 needs a driver for CUDA 13", "usable libcublasLt"},
		{"old card", "gpu 0 arch=70", api.Skip, "libcublasLt.so.13 has no kernels for this card", "usable libcublasLt"},
		{"no start", "call cublasLtCreate return=1", api.Skip, "cublasLtCreate: CUBLAS_STATUS_NOT_INITIALIZED (1)", "usable libcublasLt"},
		{"no kernels", "call cublasLtMatmulAlgoGetHeuristic return=0", api.Skip, "ran no product", "in float64, float32, tf32"},
		{"one type", "call cublasLtMatmulAlgoGetHeuristic nth=7 return=15", api.Pass, "not e4m3 (cublasLtMatmulAlgoGetHeuristic: CUBLAS_STATUS_NOT_SUPPORTED", "in e4m3"},
		{"one launch", "call cublasLtMatmul nth=4 return=13", api.Pass, "not float64 (cublasLtMatmul: CUBLAS_STATUS_EXECUTION_FAILED (13))", "in float64"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := withCuBLAS(simtest.NewNode(t, "gpus 1", c.scenario), 0, "--strict").GPUs[0]
			check := checkOf(t, g, "cublas")
			if check.Status != c.status {
				t.Errorf("%+v", check)
			}
			simtest.Holds(t, check.Detail, c.detail)
			simtest.Holds(t, strings.Join(cuBLASGaps(g), "; "), c.gap)
		})
	}
}

func TestWithoutCuBLASItIsSkippedAndSaidSo(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1")
	n.RemoveSymbols() // its copy of the simulator holds only the driver
	n.Expect(0, "Not covered: products through cuBLAS, for want of a usable libcublasLt", "selftest", "--only", "pcie,cublas")
	wantReasons(t, report(n, 3, "selftest", "--only", "cublas"), api.ReasonNothingTested)
	wantReasons(t, withCuBLAS(n, 3, "--inject", "cublas"), api.ReasonNotInjected)

	// A release that does not load leaves the one before it.
	library, err := os.ReadFile(os.Getenv("LD_LIBRARY_PATH") + "/libcublasLt.so.13")
	simtest.Check(t, err)
	n.Write("lib/libcublasLt.so.13", "")
	n.Write("lib/libcublasLt.so.12", string(library))
	wantReasons(t, report(n, 0, "selftest", "--only", "cublas"), "")
}

func TestFaultsOfTheCardShowThroughCuBLAS(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2",
		"call cublasLtMatmul gpu=0 return=13", "call cuCtxSynchronize gpu=0 return=214",
		"call cublasLtMatmul gpu=1 nth=2 corrupt", "call cublasLtMatmul gpu=1 nth=3 crash")
	wantReasons(t, report(n, 1, "selftest", "--only", "cublas"), api.ReasonUncorrectableECC, api.ReasonWrongResult)
}

func TestHangInLoadingCuBLASIsNotTheCards(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "call cublasLtCreate gpu=0 hang", "call cublasLtMatmul gpu=1 nth=1 hang", "call cuEventSynchronize gpu=2 hang")
	n.FastForwardHangs()
	r := report(n, 1, "selftest", "--only", "cublas", "--timeout", "38s")
	wantReasons(t, r, api.ReasonDriverHung, api.ReasonDriverHung, api.ReasonGPUHung, "")
}
