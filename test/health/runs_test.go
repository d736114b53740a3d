package health

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAnXidDuringARunCounts(t *testing.T) {
	const slowStart = "call cuModuleLoadData nth=1 delay_ms=1500"
	for _, c := range []struct {
		command          []string
		xid              int
		fromNVML, daemon bool
	}{
		{command: leastSelftest, xid: 48},
		{command: leastSelftest, xid: 64, daemon: true},
		{command: leastBurn, xid: 64},
		{command: leastBurn, xid: 48, fromNVML: true},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			n := simtest.Booted(t, "gpus 1", slowStart)
			if c.daemon {
				n.Serve()
			}
			job := n.Job(c.command...)
			n.AwaitCall("cuModuleLoadData")
			if c.fromNVML {
				n.SetScenario("gpus 1", slowStart, fmt.Sprint("gpu 0 xids=", c.xid))
			} else {
				n.Printk(simtest.Xid(0, c.xid))
			}
			job.Exits(1, "1 passed", "Standing finding on gpu 0", fmt.Sprint("Xid ", c.xid))
		})
	}
}

func TestAnAcknowledgedXidDoesNotCountInARun(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, twoSmallGPUs)
	n.Printk(simtest.Xid(0, 48))
	n.AwaitFindings(api.Unhealthy, "0:xid_48")
	n.Expect(0, "Cleared", "ack", "--all")
	expectOutcome(n, "healthy", leastBurn...)
}

func TestABenchsWrongResultStands(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, twoSmallGPUs, "gpu 1 faulty_sms=0")
	r := simtest.RunJSON[api.Report](n, 1, leastBench...)
	simtest.Equal(t, "kind", r.Kind, api.RunBench)
	simtest.Equal(t, "recorded", r.Recorded, true)
	simtest.Equal(t, "findings apart from the run", len(r.GPUs[1].Findings), 0)
	h := n.Health()
	simtest.Equal(t, "findings", simtest.Findings(h), "1:wrong_result")
	simtest.Equal(t, "it counts as a self-test", h.GPUs[0].SelftestAgeSeconds.Valid, false)
	simtest.Holds(t, n.Expect(0, "", "events"), "unhealthy: bench by")
}

func TestTheDaemonHasASelftestsMismatchAtOnce(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	n.SetLimits("retry=10ms")
	n.Serve()
	n.SetScenario(twoSmallGPUs, "call nvmlInit_v2 return=18", "call cuInit return=803")
	expectOutcome(n, "unhealthy version_mismatch", leastSelftest...)
	expectOutcome(n, "unhealthy version_mismatch", "status")

	n.SetScenario(twoSmallGPUs)
	expectOutcome(n, "healthy", leastSelftest...)
	expectOutcome(n, "healthy", "status")
}

func TestAMismatchInTheLogIsCheckedBeforeAJobStarts(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Expect(0, "", "run", "true")
	simtest.Equal(t, "starts of CUDA", len(n.Calls("cuInit")), 0)
	n.Printk("NVRM: API mismatch: the client has the version 550.107.02, but this kernel module has the version 550.90.07.")
	n.Expect(0, "", "run", "true")
	n.SetScenario("gpus 1", "call cuInit return=803")
	n.Expect(125, "differ in version", "run", "true")
}

func TestAnotherCardsAbsenceIsANoteOnceGPUsAreChosen(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	n.Configure("expect_gpus = 8")
	n.Expect(1, "found 2 GPUs of the 8 expected", leastSelftest...)
	const note = "Note: Not counted against the chosen GPUs: the driver finds fewer GPUs than expected"
	n.Expect(0, note, slices.Concat(leastSelftest, []string{"--gpu", "0"})...)
	n.With("CUDA_VISIBLE_DEVICES=0").Expect(0, note, leastSelftest...)
	n.Expect(0, note, "status", "--gpu", "0")
	n.Expect(1, "fewer GPUs than expected", "status", "--gpu", "0", "--expect-gpus", "8")
}

func TestTooFewGPUsHaveOneMessage(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{twoSmallGPUs, "call nvmlInit_v2 return=9"} {
		n := simtest.Booted(t, scenario)
		want := simtest.RunJSON[api.Health](n, 1, "status", "--expect-gpus", "8").Outcome
		got := simtest.RunJSON[api.Report](n, 1, slices.Concat(leastSelftest, []string{"--expect-gpus", "8"})...).Outcome
		simtest.Equal(t, "the self-test's outcome", got, want)
	}
}

func TestAContainerHasChosenItsGPUs(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	n.Configure("expect_gpus = 8")
	n.Write("host/.dockerenv", "")
	for _, command := range [][]string{{"status"}, leastSelftest, leastBurn, {"report"}} {
		expectOutcome(n, "healthy", command...)
	}
	n.Expect(0, "Not counted against the chosen GPUs", "status")
	expectOutcome(n, "unhealthy missing_gpus", "status", "--expect-gpus", "8")
	expectOutcome(n, "unhealthy missing_gpus", slices.Concat(leastSelftest, []string{"--expect-gpus", "8"})...)
}

func TestSettingsThatCannotBeReadAreNamed(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu * sms=1")
	simtest.Check(t, os.Chmod(n.Path("gpud.toml"), 0))
	if os.Geteuid() == 0 {
		const nobody = 65534
		n = n.As(nobody)
	}
	want := "what the settings ask for: open " + n.Path("gpud.toml") + ": permission denied"
	simtest.Holds(t, strings.Join(simtest.RunJSON[api.Health](n, 0, "status").NotWatched, "\n"), want)
	simtest.Holds(t, strings.Join(simtest.RunJSON[api.Report](n, 0, leastSelftest...).GPUs[0].NotCovered, "\n"), want)
}

func TestBadSettingsStopNoBurnOrBench(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu * sms=1")
	n.Configure("expect_gpus = 8", "no_such_key = 1")
	for _, command := range [][]string{leastBurn, leastBench} {
		n.Expect(0, "going on despite an error in the settings", command...)
	}
}

func TestTheFabricsMetricAgreesWithTheVerdict(t *testing.T) {
	t.Parallel()
	const metric = "\ngpud_gpu_fabric_ready{"
	n := simtest.Serving(t, "gpus 2", "gpu * fabric_state=3 fabric_status=3")
	simtest.Equal(t, "with no fabric to join", n.Health().Verdict, api.Healthy)
	simtest.Equal(t, "series", strings.Count(n.Get("/metrics"), metric), 0)

	n.SetScenario("gpus 2", "gpu * fabric_state=3", "gpu 1 fabric_status=3")
	h := n.AwaitFindings(api.Degraded, "1:fabric_degraded")
	simtest.Holds(t, n.Get("/metrics"), fmt.Sprintf(`%sgpu="0",uuid=%q} 1`, metric, h.GPUs[0].UUID), fmt.Sprintf(`%sgpu="1",uuid=%q} 0`, metric, h.GPUs[1].UUID))
}

func TestStatusSaysWhereAndWhenItIsFrom(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Printk("nvidia-nvswitch0: SXid (PCI:0000:c5:00.0): 12020, Fatal, Link 3 egress sequence ID error")
	for range 2 {
		h := simtest.RunJSON[api.Health](n, 1, "status")
		if h.Schema != 1 || h.Host == "" || h.Version == "" || h.Time.IsZero() {
			t.Errorf("%+v", h)
		}
		simtest.Equal(t, "component", h.Findings[0].Component, api.Component{Kind: api.ComponentNVSwitch, Name: "0000:c5:00"})
		if n.Daemon == nil {
			n.Serve()
		}
	}
}
