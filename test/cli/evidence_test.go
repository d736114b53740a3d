package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAWrongResultOutlastsTheTroubleThatFollows(t *testing.T) {
	for _, c := range []struct{ name, scenario, command, says string }{
		{"copy to the GPU", "call cuMemcpyHtoDAsync_v2 corrupt\ncall cuMemcpyHtoDAsync_v2 nth=2 crash", "selftest --only pcie", "copy to the GPU"},
		{"copy to the host", "call cuMemcpyDtoHAsync_v2 corrupt\ncall cuMemFreeHost crash", "selftest --only pcie", "copy to the host"},
		{"memory", "gpu 0 alias=4M,36M\ncall cuMemFree_v2 crash", "selftest --only memory", "address pattern"},
		{"every SM", "gpu 0 faulty_sms=0,1,2,3 faulty_kernel=sm_integer\ncall cuCtxSynchronize nth=2 crash", "selftest --only sm", "on every SM"},
		{"peer", "gpus 2\ngpu 0 faulty_peers=1\ncall cuMemcpyPeerAsync nth=2 return=999", "selftest --only peer", "copy from gpu 0 to gpu 1"},
		{"bench, then a crash", "gpu 0 faulty_sms=1\ncall cuMemAlloc_v2 nth=6 crash", "bench --only segmented", "segmented: float32 segmented_sum"},
		{"bench, then an error", "gpu 0 faulty_sms=1\ncall cuMemFree_v2 return=999", "bench --only segmented", "segmented_sum"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := report(simtest.NewNode(t, "gpus 1", c.scenario), 1, strings.Fields(c.command+" --seed 1")...).GPUs[0]
			simtest.Equal(t, "the reason", g.Reason, api.ReasonWrongResult)
			simtest.Holds(t, g.Detail, c.says)
		})
	}
}

func TestALaterFindingKeepsTheSMsThatWereNamed(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 faulty_sms=1 faulty_kernel=sm_float32 absent_sm=3")
	if c := checkOf(t, report(n, 1, "selftest", "--only", "sm").GPUs[0], "sm"); !slices.Equal(c.BadSMs, []int{1}) {
		t.Errorf("%s, but the bad SMs are %v", c.Detail, c.BadSMs)
	}
}
