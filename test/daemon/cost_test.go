package daemon

import (
	"fmt"
	"slices"
	"strings"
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

func TestLinksAreReadOneByOneOnlyWhenTheirSumChanges(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 2", "gpu * nvlinks=1,1,1,1,1,1,1", "gpu 0 arch=100 nvlink_errors=symbol:2:1")
	batches := func(gpu, size int) int {
		calls := n.Calls(fmt.Sprint("nvmlDeviceGetFieldValues gpu=", gpu))
		return len(slices.DeleteFunc(calls, func(call string) bool { return !strings.HasSuffix(call, fmt.Sprint(" fields=", size)) }))
	}
	const sums, hopperLinks = 9, 3 * 7
	simtest.Eventually(t, "both have been read twice", func() bool { return batches(0, sums) >= 2 && batches(1, hopperLinks) >= 2 })
	n.AwaitPolls(1)
	simtest.Equal(t, "readings of one kind of error on each link", batches(0, 7), 1)
	simtest.Equal(t, "readings of both bit-error rates on each link", batches(0, 2*7), 1)
	simtest.Equal(t, "requests for the rates that Hopper lacks", batches(1, 2*7), 1)
}
