package health

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// The first card stalls and recovers while the second is still being read by another sensor.
func TestOneLookWaitsForEverySlowCard(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "call nvmlDeviceGetSerial gpu=0 delay_ms=2300",
		"call nvmlDeviceGetMaxPcie* gpu=1 delay_ms=1500", "call nvmlDeviceGetMaxClockInfo gpu=1 delay_ms=1000")
	if h := simtest.RunJSON[api.Health](n, 0, "status"); len(h.GPUs) != 2 {
		t.Errorf("%+v", h)
	}
}
