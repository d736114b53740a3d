// Package driver tests all that calls the driver in its own process. The same tests
// run over the simulator and, with GPUD_TEST_HARDWARE=1, on a real GPU, which keeps
// the simulator honest.
package driver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/simtest"
)

const listDevicesVariable = "GPUD_TEST_LIST_DEVICES"

func TestMain(m *testing.M) {
	if os.Getenv(listDevicesVariable) != "" {
		listDevices()
		return
	}
	simtest.Main(m)
}

// listDevices prints what a fresh process sees: cuInit's code, then the UUIDs.
func listDevices() {
	devices, err := nvml.CUDADevices()
	code, _ := errors.AsType[cuda.Result](err)
	fmt.Print(int(code))
	for _, d := range devices {
		fmt.Print(" ", d.UUID)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		simtest.Check(t, err)
		return value
	}
}

func firstGPU(t testing.TB) api.GPU {
	return must(device.Attributes(0))(t)
}

// newHarness selects the first device until the test ends.
func newHarness(t *testing.T) *harness.Harness {
	store := must(device.Select(0))(t)
	r := harness.New(t.Context(), must(nvml.CUDADevices())(t)[0].Properties)
	t.Cleanup(func() { simtest.Check(t, errors.Join(r.Close(), store.Restore())) })
	return r
}

func seeded(seed uint64) *rand.Rand {
	return harness.Random(seed, "test")
}

func needHardware(t *testing.T) {
	if !simtest.OnHardware() {
		t.Skip("needs a real GPU")
	}
}

func needDevices(t *testing.T, count int) {
	if len(must(cuda.Devices())(t)) < count {
		t.Skipf("needs %d GPUs", count)
	}
}
