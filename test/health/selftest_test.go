package health

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// small keeps a whole level of tests quick.
const small = "gpu * sms=2"

func isTested(gpu int) func(api.Health) bool {
	return func(h api.Health) bool { return len(h.GPUs) > gpu && h.GPUs[gpu].SelftestAgeSeconds.Valid }
}

func TestAWrongResultStaysUntilAcknowledged(t *testing.T) {
	t.Parallel()
	test := []string{"selftest", "--only", "reduce"}
	n := simtest.Serving(t, "gpus 2", small)
	n.Expect(1, "injected", append(test, "--inject", "reduce")...)
	injected := simtest.RunJSON[api.Report](n, 1, append(test, "--inject", "reduce")...)
	receipt, err := n.Client().Record(t.Context(), injected)
	simtest.Check(t, err)
	simtest.Equal(t, "an injected report is recorded", receipt.Recorded, false)
	simtest.Equal(t, "after injections", simtest.Findings(n.AwaitPolls(1))+n.Expect(0, "", "events"), "")

	n.SetScenario("gpus 2", small, "gpu 0 faulty_sms=0,1")
	n.Expect(1, "unhealthy", test...)
	n.StopDaemon(syscall.SIGKILL)
	n.SetScenario("gpus 2", small)
	n.Boot("second")
	n.Serve()
	h := n.Health()
	simtest.Equal(t, "findings", simtest.Findings(h), "0:wrong_result")
	simtest.Equal(t, "the other GPU has a last test", isTested(1)(h), true)
	simtest.Equal(t, "the last tests", [2]api.Verdict{h.GPUs[0].SelftestVerdict, h.GPUs[1].SelftestVerdict}, [2]api.Verdict{api.Unhealthy, api.Healthy})
	simtest.Holds(t, n.Expect(1, "", "status"), "  failed ", "  passed ")

	simtest.Holds(t, n.Expect(1, "Standing finding on gpu 0", test...), "1 passed", "a self-test got a wrong result")
	report, err := n.Client().Selftest(t.Context(), api.SelftestRequest{Only: []string{"reduce"}}, nil)
	simtest.Check(t, err)
	simtest.Equal(t, "the daemon's own test", report.Reason, api.ReasonWrongResult)
	n.Expect(0, string(h.GPUs[1].UUID), "select")
	n.Expect(125, "wrong result", "run", "--gpu", "0", "--", "true")
	n.Expect(0, "Cleared", "ack", "--gpu", "0")
	n.Expect(0, "healthy", test...)
}

func TestStandingFindingsCountWithNoDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, small, "gpu 0 remapped_rows=0,9,0,1", "gpu 3 ecc_errors=4")
	n.Printk(simtest.Xid(1, 48), simtest.Xid(2, 31))
	report := simtest.RunJSON[api.Report](n, 1, "selftest", "--only", "reduce")
	for i, want := range []api.Reason{"row_remap_failed", "xid_48", "", "uncorrectable_ecc"} {
		simtest.Equal(t, "reason", report.GPUs[i].Reason, want)
		simtest.Equal(t, "check", report.GPUs[i].Checks[0].Status, api.Pass)
	}
	n.Expect(0, string(report.GPUs[2].UUID), "select")
	n.Expect(0, string(report.GPUs[2].UUID), "run", "--", "printenv", "CUDA_VISIBLE_DEVICES")
	n.Expect(125, "could not be remapped", "run", "--count", "2", "--wait", "1h", "--", "true")
}

func TestAWaiterIsNotGivenACardThatFailedMeanwhile(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 processes=7:1M")
	waiter := n.Command("run", "--wait", "1h", "--", "true")
	waiter.Stderr = n.AppendTo("waiter")
	n.Background(waiter)
	simtest.Eventually(n.T, "it waits", func() bool { return n.Read("waiter") != "" })
	n.Printk(simtest.Xid(0, 48))
	simtest.Eventually(n.T, "it gives up", func() bool { return strings.Contains(n.Read("waiter"), "Xid 48") })
}

func TestScheduledTestsTouchOnlyFreeCards(t *testing.T) {
	t.Parallel()
	others := []string{small, "gpu 2 compute_mode=3"}
	n := simtest.Booted(t, append(others, "gpu 1 processes=7:1M")...)
	holder := n.Command("run", "--gpu", "3", "--", "sh", "-c", "echo held; exec sleep 600")
	holder.Stdout = n.AppendTo("held")
	n.Background(holder)
	simtest.Eventually(n.T, "the lease is held", func() bool { return n.Read("held") != "" })
	n.Configure("selftest_idle = '1s'")
	n.Serve("--selftest-interval", "1s")
	simtest.Eventually(n.T, "gpu 0 has been tested twice", func() bool { return len(n.Events(api.EventSelftest)) >= 2 })
	tests := n.Events(api.EventSelftest)
	simtest.Holds(t, tests[0].Message, "healthy: quick test by the daemon")
	if tests[0].Message == tests[1].Message {
		t.Error("the seed was used twice:", tests[0].Message)
	}
	if slices.ContainsFunc(n.Calls("cuLaunchKernel"), func(call string) bool { return !strings.Contains(call, "gpu=0") }) {
		t.Error("a card that was not free was tested")
	}

	n.SetScenario(append(others, "gpu 0 processes=7:1M", "gpu 1 faulty_sms=1")...)
	n.AwaitFindings(api.Unhealthy, "1:wrong_result")
}

func TestAScheduledTestThatGaveWayIsNotRecorded(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", small, "call cuLaunchKernel hang")
	n.Serve("--selftest-interval", "1h")
	simtest.Eventually(n.T, "the test is under way", func() bool { return len(n.Calls("cuLaunchKernel")) > 0 })
	n.Expect(0, "scheduled test", "status")
	n.Expect(0, "", "run", "--", "true")
	h := n.AwaitPolls(3)
	simtest.Equal(t, "verdict", h.Verdict, api.Healthy)
	simtest.Equal(t, "it counts as tested", isTested(0)(h), false)
	simtest.Equal(t, "tests in the history", len(n.Events(api.EventSelftest)), 0)
}

func TestAnotherUsersFailureIsCheckedAndNotBelieved(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", small)
	asUser := n.AnotherUser()
	n.Serve("--selftest-interval", "1h")
	n.AwaitHealth("the first tests are over", isTested(1))

	// The user's driver finds both cards faulty, and the daemon's only one.
	n.Write("theirs", "gpus 2\ngpu * sms=2 faulty_sms=0,1\n")
	n.SetScenario("gpus 2", small, "gpu 1 faulty_sms=0,1")
	simtest.Holds(t, asUser("selftest", "--only", "reduce"), "unhealthy: 2 GPUs", "The daemon will test")
	simtest.Eventually(n.T, "both have been tested again", func() bool { return len(n.Events(api.EventSelftest)) == 4 })
	simtest.Holds(t, asUser("ack", "--all"), "may only read")
	n.AwaitFindings(api.Unhealthy, "1:wrong_result")
}

func TestAStuckDaemonsFindingsAreNotTakenForNone(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2", "gpu 0 faulty_sms=1")
	n.Expect(1, "", "selftest", "--gpu", "0", "--only", "kldiv")
	n.SetScenario("gpus 2")
	simtest.Freeze(t, n.Daemon.Process)
	choice := n.Job("select")
	faulty := n.Job("status", "--gpu", "0", "--format", "line")
	sound := n.Job("status", "--gpu", "1", "--format", "line")
	n.Expect(0, "the daemon's findings, since it did not answer", "selftest", "--gpu", "1", "--only", "kldiv", "--json")
	faulty.Exits(1, "wrong result")
	sound.Exits(3, "gpud unknown: the daemon did not answer")
	choice.Exits(0, "GPU-b111", "Not taken into account: the daemon's findings") // a stuck daemon does not stop all work
	simtest.Check(t, n.Daemon.Process.Signal(syscall.SIGCONT))
}
