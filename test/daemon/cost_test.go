package daemon

import (
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestQueryReadsOnlyWhatItsFieldsNeed(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1", "gpu 0 nvlinks=1,1 nvlink_errors=crc:0:3,replay:1:4")
	n.Expect(0, "75.00 W", "query")
	for _, call := range []string{"GetFieldValues", "GetNvLink", "GetMaxClockInfo", "GetTotalEnergy", "ValidateInforom"} {
		simtest.Equal(t, call, len(n.Calls("nvmlDevice"+call)), 0)
	}
	n.Expect(0, "\n7, 1980 MHz, 46\n", "query", "--fields", "nvlink.errors,clocks.max.sm,temperature.gpu.margin")
}

func TestAJobWaitsForNoSlowReading(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1", "gpu 0 nvlinks=1,1 arch=80")
	n.Expect(0, "", "run", "true")
	for _, call := range []string{"GetNvLinkErrorCounter", "GetApplicationsClock", "GetRowRemapperHistogram", "ValidateInforom"} {
		simtest.Equal(t, call, len(n.Calls("nvmlDevice"+call)), 0)
	}
}
