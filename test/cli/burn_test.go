package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/bench"
)

func TestBurnVerifiesAndWatches(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 5", "gpu 0 power=297 clock_reasons=0x4", "gpu 1 faulty_sms=3 faulty_kernel=wgmma",
		"gpu 2 faulty_sms=0 faulty_kernel=memory_write", "gpu 3 arch=61", "gpu 4 processes=9")
	r := report(n, 1, "burn", "--duration", "1s")
	wantReasons(t, r, "", api.ReasonWrongResult, api.ReasonWrongResult, "", api.ReasonBusy)
	simtest.Holds(t, r.GPUs[0].Checks[0].Detail, "FLOP/s", "297 W (99% of the limit)")
	simtest.Holds(t, r.GPUs[1].Detail, "SM 3")
	if s := r.GPUs[0].Burn[0]; s.Throttling.Value[0] != "power_cap" || s.TemperatureCelsius.Value != 41 || r.GPUs[3].Burn[0].TensorFLOPS.Valid {
		t.Errorf("%+v", r.GPUs)
	}
}

func TestBurnRotatesThroughTheTypesAndUnits(t *testing.T) {
	t.Parallel()
	// Each fault is in a phase or a unit of its own.
	n := simtest.NewNode(t, "gpus 4", "gpu * sms=4 faulty_sms=1", "gpu 0 faulty_kernel=wgmma_e5m2", "gpu 1 faulty_kernel=wgmma_tiled",
		"gpu 2 faulty_unit=float64", "gpu 3 arch=80 faulty_kernel=tensor_int8")
	// With some seeds the unit's fault shows only in a later phase.
	r := report(n, 1, "burn", "--duration", "1m", "--seed", "1")
	for i, phase := range []string{"wgmma e5m2", "tiled product", "wgmma float16", "int8"} {
		simtest.Holds(t, r.GPUs[i].Detail, "SM 1: "+phase+": wrong result")
	}
}

func TestBurnBlamesNoSMForBadMemory(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 arch=60 memory=12M stuck_high=70000,5 stuck_low=70008,5")
	c := report(n, 1, "burn", "--duration", "1m", "--seed", "1").GPUs[0].Checks[0]
	simtest.Holds(t, c.Detail, "memory: ", "wrong word")
	simtest.Equal(t, "the SMs named", len(c.BadSMs), 0)
}

func TestAPulsedBurnVerifiesAndWarns(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu * arch=80", "gpu 1 faulty_sms=3 faulty_kernel=tensor")
	r := report(n, 1, "burn", "--pulse", "--duration", "200ms")
	wantReasons(t, r, "", api.ReasonWrongResult)
	simtest.Holds(t, r.GPUs[0].Checks[0].Detail, "in pulses, all verified")
	simtest.Holds(t, n.Run("burn", "--help").Stdout, "may switch the machine off")
}

func TestInterruptedBurnReportsWhatRan(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 clock_reasons=0x84")
	var stdout, stderr strings.Builder
	cmd := n.Command("burn", "--duration", "1h", "--json", "--strict")
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	simtest.Eventually(t, "it has taken samples", func() bool { return len(n.Calls("nvmlDeviceGetPowerUsage")) > 3 })
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()

	var r api.Report
	if err := json.Unmarshal([]byte(stdout.String()), &r); err != nil || cmd.ProcessState.ExitCode() != 1 {
		t.Fatal(err, cmd.ProcessState, stdout.String())
	}
	wantReasons(t, r, api.ReasonSlow)
	simtest.Holds(t, r.Detail+strings.Join(r.GPUs[0].NotCovered, ";"), "held back by power_brake", "the rest of the 1h0m0s")
	simtest.Holds(t, stderr.String(), "gpu 0: ", "41 °C, 75/300 W, 1755 MHz, power_cap power_brake")
}

func TestBenchTimesOnlyWhatItVerified(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu 1 faulty_sms=3 faulty_kernel=transform")
	sound := simtest.RunJSON[bench.Report](n, 0, "bench", "--gpu", "0").GPUs[0]
	checks := map[string]bool{}
	for _, row := range sound.Rows {
		checks[row.Check] = true
		if row.Seconds <= 0 || row.BytesPerSecond <= 0 || row.PinFraction.Value > 1 {
			t.Errorf("%+v", row)
		}
	}
	if len(checks) != len(bench.Checks()) {
		t.Errorf("there are rows only for %v", checks)
	}
	for _, row := range simtest.RunJSON[bench.Report](n, 1, "bench", "--gpu", "1", "--only", "transform").GPUs[0].Rows {
		if row.Kernel == "relu" {
			t.Errorf("a wrong result was timed: %+v", row)
		}
	}
}

func TestABenchOfOneSMIsHealthy(t *testing.T) {
	t.Parallel()
	simtest.NewNode(t, "gpus 1", "gpu 0 sms=1").Expect(0, "kl_divergence", "bench", "--only", "atomics,kldiv")
}

func TestABenchOfSeveralGPUsCopiesBetweenThem(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu * sms=1 memory=16M")
	for _, g := range simtest.RunJSON[bench.Report](n, 0, "bench").GPUs {
		simtest.Equal(t, "the peer check", suite.CheckNamed(g.GPUReport, "peer").Status, api.Pass)
		simtest.Equal(t, "it has rows", len(g.Rows) > 0, true)
	}
}
