package burn

import (
	"context"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

func TestAnInterruptionHidesNoWrongResult(t *testing.T) {
	n := simtest.NewNode(t, "gpus 1")
	t.Setenv("GPUD_SIM_SCENARIO", n.Path("scenario"))
	gpu, err := device.Attributes(0)
	simtest.Check(t, err)

	// An SM goes bad after the first sample. The burn is ended as soon as that shows.
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	hooks := harness.HooksOf(ctx)
	hooks.Failing = func(api.Check) { interrupt() }
	report := Run(harness.WithHooks(ctx, hooks), gpu.UUID, 1, Options{Duration: time.Minute}, func(api.BurnSample) {
		n.SetScenario("gpus 1", "gpu 0 faulty_sms=2 faulty_kernel=wgmma")
	})
	if len(report.Checks) != 1 || report.Checks[0].Reason != api.ReasonWrongResult {
		t.Errorf("the checks are %+v", report.Checks)
	}
}
