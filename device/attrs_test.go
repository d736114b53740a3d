package device

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// withScenario empties the cache, so that it is read from this scenario.
func withScenario(t *testing.T, lines ...string) {
	path := filepath.Join(t.TempDir(), "scenario")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GPUD_SIM_SCENARIO", path)
	cache.Store(nil)
	t.Cleanup(func() { cache.Store(nil) })
}

func attributes(t *testing.T, index Index) api.GPU {
	t.Helper()
	g, err := Attributes(index)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestAttributesAreReadOnceAndCostNothingAfter(t *testing.T) {
	log := filepath.Join(t.TempDir(), "calls")
	withScenario(t, "node log="+log, "gpu 2 sms=7")
	var readers sync.WaitGroup
	for range 16 {
		readers.Go(func() {
			if g, err := Attributes(2); err != nil || g.SMCount.Value != 7 || g.Index != 2 {
				t.Errorf("%+v, %v", g, err)
			}
		})
	}
	readers.Wait()
	if allocations := testing.AllocsPerRun(100, func() { _, _ = Attributes(2) }); allocations != 0 {
		t.Errorf("a cached lookup makes %v allocations", allocations)
	}
	calls, _ := os.ReadFile(log)
	for call, want := range map[string]int{"nvmlInit_v2": 1, "nvmlShutdown": 1, "nvmlDeviceGetName": 4, "cuDevicePrimaryCtxRetain": 0} {
		if got := strings.Count(string(calls), call); got != want {
			t.Errorf("%s was called %d times, want %d", call, got, want)
		}
	}
}

func TestCapabilitiesFollowTheArch(t *testing.T) {
	for arch, want := range map[string]string{"52": "-----", "53": "h----", "61": "h----", "70": "ht---", "75": "ht---", "80": "htb3-", "87": "htb3-", "89": "htb38", "120": "htb38"} {
		withScenario(t, "gpu 0 arch="+arch)
		if got := letters(attributes(t, 0)); got != want {
			t.Errorf("sm_%s has %s, want %s", arch, got, want)
		}
	}
	withScenario(t, "call nvmlInit_v2 return=9")
	if got := letters(attributes(t, CPU)); got != "-----" {
		t.Errorf("the CPU has %s", got)
	}
}

func letters(g api.GPU) string {
	text := []byte("htb38")
	for i, has := range []api.Optional[bool]{g.Float16, g.TensorCores, g.BFloat16, g.TF32, g.FP8} {
		if !has.Valid {
			text[i] = '?'
		} else if !has.Value {
			text[i] = '-'
		}
	}
	return string(text)
}

func TestErrorsNameTheGPUTheCallAndTheCode(t *testing.T) {
	withScenario(t, "call nvmlDeviceGetEccMode gpu=1 return=15")
	g, err := Attributes(1)
	if want := "gpu 1: nvmlDeviceGetEccMode: NVML_ERROR_GPU_IS_LOST (15)"; !errors.Is(err, nvml.ERROR_GPU_IS_LOST) || err.Error() != want || g.UUID == "" {
		t.Errorf("%v, with %+v", err, g.Identity)
	}
	attributes(t, 2)
	for _, index := range []Index{-2, 4} {
		if _, err := Attributes(index); !errors.Is(err, ErrNoSuchDevice) || !strings.HasSuffix(err.Error(), "-1 (the CPU) and 0 to 3") {
			t.Error(err)
		}
	}
}

func TestADriverThatComesLaterIsFound(t *testing.T) {
	withScenario(t, "call nvmlInit_v2 return=9")
	if _, err := Count(); !errors.Is(err, nvml.ERROR_DRIVER_NOT_LOADED) {
		t.Error(err)
	}
	t.Setenv("GPUD_SIM_SCENARIO", "")
	if count, err := Count(); count != 4 || err != nil {
		t.Error(count, err)
	}
}

func TestMathPolicy(t *testing.T) {
	withScenario(t, "gpu 0 arch=61", "gpu 1 arch=70")
	for _, c := range []struct {
		tensorCores, conversion string
		gpu                     Index
		want                    string
	}{
		{"", "", 2, "float64 float16 bfloat16 fp8 int8"},
		{"", "1", 1, "float32 float16"},
		{" TRUE\r", "false", 1, "float16"},
		{"0", "1", 2, ""},
		{"1", "1", 0, ""},
		{"1", "1", CPU, ""},
	} {
		t.Setenv("MXNET_CUDA_ALLOW_TENSOR_CORE", c.tensorCores)
		t.Setenv("MXNET_CUDA_TENSOR_OP_MATH_ALLOW_CONVERSION", c.conversion)
		policy, err := MathPolicyFromEnv()
		var allowed []string
		for _, kind := range []DataType{Float64, Float32, Float16, BFloat16, FP8, Int8, "other"} {
			if policy.UseTensorCores(attributes(t, c.gpu), kind) {
				allowed = append(allowed, string(kind))
			}
		}
		if got := strings.Join(allowed, " "); got != c.want || err != nil {
			t.Errorf("%+v allows %q (%v)", c, got, err)
		}
	}
	t.Setenv("MXNET_CUDA_ALLOW_TENSOR_CORE", "maybe")
	if _, err := MathPolicyFromEnv(); err == nil || !strings.Contains(err.Error(), `MXNET_CUDA_ALLOW_TENSOR_CORE is "maybe"`) {
		t.Error(err)
	}
}
