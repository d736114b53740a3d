package health

import (
	"encoding/json"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// The first card stalls and recovers while the second is still being read by another sensor.
func TestOneLookWaitsForEverySlowCard(t *testing.T) {
	t.Parallel()
	const first, second = "call nvmlDeviceGetSerial gpu=0 wait", "call nvmlDeviceGetSerial gpu=1 wait"
	n := simtest.NewNode(t, "gpus 2", first, second)
	n.SetLimits("stall=200ms")
	status := n.Job("status", "--json")
	n.AwaitCall("nvmlDeviceGetSerial gpu=1")
	n.SetScenario("gpus 2", second)
	n.AwaitCall("nvmlDeviceGetRemappedRows gpu=0")
	n.SetScenario("gpus 2")
	status.Exits(0)
	var h api.Health
	simtest.Check(t, json.Unmarshal([]byte(status.Stdout()), &h))
	simtest.Equal(t, "GPUs", len(h.GPUs), 2)
}
