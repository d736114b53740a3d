package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

const (
	smallCards = "gpu * sms=1 memory=16M"
	switched   = "gpu * nvlinks=1,1,1,1 nvlink_group=0"
)

func peerNode(t testing.TB, gpus int, scenario ...string) *simtest.Node {
	return simtest.NewNode(t, append([]string{fmt.Sprint("gpus ", gpus), smallCards}, scenario...)...)
}

func TestPeerChecksNameThePartAtFault(t *testing.T) {
	const wrong, slow, undecided = api.ReasonWrongResult, api.ReasonSlow, api.ReasonDriverError
	type reasons = []api.Reason
	const bridges = "gpu * nvlinks=1,1\ngpu 0 nvlink_ends=1,1\ngpu 1 nvlink_ends=0,0\ngpu 2 nvlinks=0,0"
	const meshWithoutOne = "gpu * nvlinks=1,1,0\ngpu 0 nvlink_ends=1,2,3\ngpu 1 nvlink_ends=0,2,3\ngpu 2 nvlink_ends=0,1,3\ngpu 3 nvlinks=0,0,0"
	for _, c := range []struct {
		name, scenario, args string
		exit                 int
		want                 reasons
		says                 string
	}{
		{"a bad link", "gpu 1 faulty_peers=3", "peer,allreduce", 1, reasons{"", wrong, "", wrong}, "the link between gpu 1 and gpu 3: copy"},
		{"a bad card", switched + "\ngpu 2 faulty_peers=0,1,3", "peer,allreduce", 1, reasons{"", "", wrong, ""}, "this GPU, with every peer"},
		{"bad loads", switched + "\ngpu 0 faulty_peers=1 faulty_kernel=memory_verify", "peer", 1, reasons{wrong, wrong}, "kernel loads from gpu 0"},
		{"bad stores", switched + "\ngpu 0 faulty_peers=1 faulty_kernel=memory_write", "peer", 1, reasons{wrong, wrong}, "kernel stores from gpu 0"},
		{"bad atomics", switched + "\ngpu 0 faulty_peers=1 faulty_kernel=peer_atomics", "peer", 1, reasons{wrong, wrong}, "atomic adds from gpu 0"},
		{"a bad sum", switched + "\ngpu 1 faulty_peers=2 faulty_kernel=peer_add", "peer,allreduce", 1, reasons{"", wrong, wrong}, "step 1 of 4, from gpu 1 to gpu 2"},
		{"bad with all links busy", "call cuMemcpyPeerAsync gpu=1 nth=5 corrupt", "peer", 1, reasons{wrong, wrong}, "with all links busy"},
		{"bad beside the host's other copies", "call cuMemcpyHtoDAsync_v2 gpu=1 corrupt", "peer --level deep", 1, reasons{"", wrong}, "copy to the GPU, beside"},
		{"bad tensor work", "gpu * sms=3\ngpu 1 faulty_sms=2 faulty_unit=tensor", "allreduce --level deep", 1, reasons{"", wrong}, "allreduce: SM 2"},
		{"a bad sum beside tensor work", "call cuMemcpyPeerAsync gpu=1 nth=4 corrupt", "allreduce --level deep", 1, reasons{wrong, wrong}, "step 1 of 2"},
		{"dropped copies", "call cuMemcpyPeerAsync return=0", "peer", 1, reasons{wrong, wrong}, "wrong words"},
		{"an error of the link", switched + "\ncall cuMemcpyPeerAsync gpu=1 return=220", "peer", 1, reasons{undecided, wrong, wrong}, "NVLINK_UNCORRECTABLE"},
		{"a crash", "call cuMemcpyPeerAsync crash", "peer", 3, reasons{api.ReasonCrashed, api.ReasonCrashed}, "copying from gpu 0 to gpu 1"},
		{"a hang through the host too", "call cuMemcpyPeerAsync hang", "peer", 3, reasons{undecided, undecided}, "gpu_hung during copying"},
		{"a hang once direct copies have worked", "call cuLaunchKernel gpu=1 nth=12 hang", "peer,allreduce", 3, reasons{undecided, undecided}, "gpu_hung"},
		{"an injected sum", "", "allreduce --inject allreduce", 1, reasons{wrong, wrong}, "intermittent"},

		{"a slow pair", "gpu 0 slow_peers=1", "peer", 0, reasons{slow, slow, "", ""}, "26.8 GB/s, where comparable pairs reach 53.6 GB/s"},
		{"a half-speed card", switched + "\ngpu 3 nvlink_percent=40", "peer", 0, reasons{"", "", "", slow}, "this GPU, with every peer: 40.0 GB/s"},
		{"a half-speed pair alone", switched + "\ngpu 1 nvlink_percent=40", "peer", 0, reasons{slow, slow}, "under 50% of the 100 GB/s that its route, NV4,"},
		{"PCIe far under its limit", "gpu * pcie_switch=0 pcie_percent=8", "peer", 0, reasons{slow, slow}, "under 10%"},
		{"a card off NVLink", switched + "\ngpu 2 nvlink_group=", "peer", 0, reasons{"", "", slow}, "off NVLink: its best route is NODE, where the others have NV4"},
		{"a card off a mesh", meshWithoutOne, "peer", 0, reasons{"", "", "", slow}, "off NVLink"},

		{"slow only beside others", "gpu 0 slow_peer_copies=4", "peer", 0, reasons{"", "", "", ""}, ""},
		{"a bridged pair and a third card", bridges, "peer,allreduce", 0, reasons{"", "", ""}, ""},
		{"a narrow slot", "gpu 2 link_width=4", "peer", 0, reasons{"", "", ""}, ""},
		{"no peer access", "gpu 2 peer_access=0", "peer,allreduce", 0, reasons{"", "", ""}, ""},
		{"more GPUs than one can have as peers", "", "peer,allreduce", 0, make(reasons, 10), ""},
		{"a busy card", "gpu 1 processes=9", "peer", 3, reasons{"", api.ReasonBusy, ""}, "in use"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			n := peerNode(t, len(c.want), c.scenario)
			n.FastForwardHangs()
			r := report(n, c.exit, strings.Fields("selftest --only "+c.args)...)
			wantReasons(t, r, c.want...)
			simtest.Holds(t, r.Detail, c.says)
			simtest.Equal(t, "the node's findings", len(r.Findings), 0)
		})
	}
}

func TestContextsAreMadeAndPairsCopyAtOnce(t *testing.T) {
	t.Parallel()
	n := peerNode(t, 4)
	gpusIn := func(call string) int {
		var gpus []string
		for _, line := range n.Calls(call + " ") {
			gpus = append(gpus, strings.Fields(line)[1])
		}
		slices.Sort(gpus)
		return len(slices.Compact(gpus))
	}
	// Only the process that has all the GPUs asks for its routes, after the others have ended.
	n.SetScenario("gpus 4", smallCards, switched, "call nvmlDeviceGetP2PStatus wait")
	job := n.Background(n.Command("selftest", "--only", "peer"))
	n.AwaitCall("nvmlDeviceGetP2PStatus")
	before := len(n.Calls("cuDevicePrimaryCtxRetain "))
	n.SetScenario("gpus 4", smallCards, switched, "call cuDevicePrimaryCtxRetain wait")
	simtest.Eventually(t, "four contexts are being made", func() bool { return len(n.Calls("cuDevicePrimaryCtxRetain ")) == before+4 })
	n.SetScenario("gpus 4", smallCards, switched, "call cuMemcpyPeerAsync wait")
	simtest.Eventually(t, "two pairs are copying", func() bool { return gpusIn("cuMemcpyPeerAsync") == 2 })
	n.SetScenario("gpus 4", smallCards, switched)
	simtest.Check(t, job.Wait())
}

func TestTheMatrixIsReported(t *testing.T) {
	t.Parallel()
	n := peerNode(t, 3, switched, "gpu 2 nvlinks=1,1,0,0")
	r := report(n, 0, "selftest", "--only", "peer,allreduce")
	got := r.GPUs[0].Peers
	simtest.Equal(t, "gpu 0's peers", fmt.Sprintf("%.3v", got), "[{001 NV4 true pas  8e+10 1e+11} {002 NV2 true war slo 4e+10 5e+10}]")
	simtest.Equal(t, "its slowest", checkOf(t, r.GPUs[0], "peer").Measurements[suite.PeerRate], got[1].BytesPerSecond)
	simtest.Holds(t, checkOf(t, r.GPUs[2], "peer").Detail, "best route is NV2, where the others have NV4")
	if bus := checkOf(t, r.GPUs[0], "allreduce").Measurements[suite.BusRate]; bus <= 0 || bus > got[1].BytesPerSecond {
		t.Errorf("the bus bandwidth is %g, over a link of %g", bus, got[1].BytesPerSecond)
	}
}

func TestFailedDirectCopiesAreTheNodesFault(t *testing.T) {
	t.Parallel()
	n := peerNode(t, 3, "gpu 2 direct_pcie=hang")
	n.Boot("first")
	n.FastForwardHangs()
	want := func(exit int, verdict api.Verdict, code string, args ...string) {
		t.Helper()
		r := report(n, exit, append([]string{"selftest", "--only"}, args...)...)
		wantReasons(t, r, make([]api.Reason, len(r.GPUs))...)
		simtest.Equal(t, "the verdict", r.Verdict, verdict)
		simtest.Equal(t, "the findings", simtest.Findings(api.Health{Findings: r.Findings}), code)
		if code != "" {
			simtest.Holds(t, r.Detail, "IOMMU", "ACS")
		}
	}
	want(0, api.Degraded, "node:direct_copy_hung", "peer,allreduce")
	n.Expect(0, "", "run", "--count", "3", "--", "true")
	n.Expect(0, "", "ack", "--code", "direct_copy_hung")

	n.SetScenario("gpus 3", smallCards, "gpu 2 direct_pcie=wrong")
	want(1, api.Unhealthy, "node:direct_copy_wrong", "allreduce")
	n.Boot("second")
	n.Expect(1, "direct_copy_wrong", "status")
	n.Expect(0, "", "run", "--gpu", "2", "--", "true")
	n.Expect(125, "can be used only alone", "run", "--count", "2", "--", "true")
	// The pairs that work prove nothing of the others.
	want(1, api.Unhealthy, "node:direct_copy_wrong", "peer", "--gpu", "0,1")

	n.SetScenario("gpus 3", smallCards)
	want(0, api.Healthy, "", "peer")
	n.Expect(0, "healthy", "status")

	n.Serve()
	n.SetScenario("gpus 3", smallCards, "gpu 2 direct_pcie=wrong")
	want(1, api.Unhealthy, "node:direct_copy_wrong", "peer")
	n.AwaitFindings(api.Unhealthy, "node:direct_copy_wrong")
	n.Expect(0, "", "run", "--", "true")
	n.SetScenario("gpus 3", smallCards)
	want(0, api.Healthy, "", "peer")
}

// BenchmarkPeerChecks gives the time that the two checks add to a run on eight GPUs, whose contexts
// take a second each. On a busy machine, the CPU time tells how much of that is the checks' own.
func BenchmarkPeerChecks(b *testing.B) {
	n := peerNode(b, 8, switched, "call cuDevicePrimaryCtxRetain delay_ms=1000")
	cost := func(checks string) (wall, cpu time.Duration) {
		started := time.Now()
		cmd := n.Command("selftest", "--only", checks)
		simtest.Check(b, cmd.Run())
		return time.Since(started), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	var wall, cpu time.Duration
	for b.Loop() {
		wallWith, cpuWith := cost("kldiv,peer,allreduce")
		wallWithout, cpuWithout := cost("kldiv")
		wall += wallWith - wallWithout
		cpu += cpuWith - cpuWithout
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(wall.Seconds()/float64(b.N), "s-added")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s-added")
}
