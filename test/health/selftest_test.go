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
	test := []string{"selftest", "--only", "reduce"}
	m := serving(t, "gpus 2", small)
	m.Expect(1, "injected", append(test, "--inject", "reduce")...)
	injected := simtest.RunJSON[api.Report](m.Node, 1, append(test, "--inject", "reduce")...)
	receipt, err := m.client.Record(t.Context(), injected)
	simtest.Check(t, err)
	simtest.Equal(t, "an injected report is recorded", receipt.Recorded, false)
	simtest.Equal(t, "after injections", findings(m.awaitPolls(1))+m.Expect(0, "", "events"), "")

	m.SetScenario("gpus 2", small, "gpu 0 faulty_sms=0,1")
	m.Expect(1, "unhealthy", test...)
	m.end(syscall.SIGKILL)
	m.SetScenario("gpus 2", small)
	m.Boot("second")
	h := m.serve()
	simtest.Equal(t, "findings", findings(h), "0:wrong_result")
	simtest.Equal(t, "the other GPU has a last test", isTested(1)(h), true)

	simtest.Holds(t, m.Expect(1, "Standing finding on gpu 0", test...), "1 passed", "a self-test got a wrong result")
	report, err := m.client.Selftest(t.Context(), api.SelftestRequest{Only: []string{"reduce"}}, nil)
	simtest.Check(t, err)
	simtest.Equal(t, "the daemon's own test", report.Reason, api.ReasonWrongResult)
	m.Expect(0, string(h.GPUs[1].UUID), "select")
	m.Expect(125, "wrong result", "run", "--gpu", "0", "--", "true")
	m.Expect(0, "Cleared", "ack", "--gpu", "0")
	m.Expect(0, "healthy", test...)
}

func TestStandingFindingsCountWithNoDaemon(t *testing.T) {
	m := newMachine(t, small, "gpu 0 remapped_rows=0,9,0,1", "gpu 3 ecc_errors=4")
	m.Printk(simtest.Xid(1, 48), simtest.Xid(2, 31))
	report := simtest.RunJSON[api.Report](m.Node, 1, "selftest", "--only", "reduce")
	for i, want := range []api.Reason{"row_remap_failed", "xid_48", "", "uncorrectable_ecc"} {
		simtest.Equal(t, "reason", report.GPUs[i].Reason, want)
		simtest.Equal(t, "check", report.GPUs[i].Checks[0].Status, api.Pass)
	}
	m.Expect(0, string(report.GPUs[2].UUID), "select")
	m.Expect(0, string(report.GPUs[2].UUID), "run", "--", "printenv", "CUDA_VISIBLE_DEVICES")
	m.Expect(125, "could not be remapped", "run", "--count", "2", "--wait", "1h", "--", "true")
}

func TestAWaiterIsNotGivenACardThatFailedMeanwhile(t *testing.T) {
	m := newMachine(t, "gpus 1", "gpu 0 processes=7:1M")
	waiter := m.Command("run", "--wait", "1h", "--", "true")
	waiter.Stderr = m.appendTo("waiter")
	m.Background(waiter)
	simtest.Eventually(m.t, "it waits", func() bool { return m.Read("waiter") != "" })
	m.Printk(simtest.Xid(0, 48))
	simtest.Eventually(m.t, "it gives up", func() bool { return strings.Contains(m.Read("waiter"), "Xid 48") })
}

func TestScheduledTestsTouchOnlyFreeCards(t *testing.T) {
	others := []string{small, "gpu 2 compute_mode=3"}
	m := newMachine(t, append(others, "gpu 1 processes=7:1M")...)
	holder := m.Command("run", "--gpu", "3", "--", "sh", "-c", "echo held; exec sleep 600")
	holder.Stdout = m.appendTo("held")
	m.Background(holder)
	simtest.Eventually(m.t, "the lease is held", func() bool { return m.Read("held") != "" })
	m.configure("selftest_idle = '1s'")
	m.serve("--selftest-interval", "1s")
	simtest.Eventually(m.t, "gpu 0 has been tested twice", func() bool { return len(m.events(api.EventSelftest)) >= 2 })
	tests := m.events(api.EventSelftest)
	if simtest.Holds(t, tests[0].Message, "healthy: quick test by the daemon"); tests[0].Message == tests[1].Message {
		t.Error("the seed was used twice:", tests[0].Message)
	}
	if slices.ContainsFunc(m.Calls("cuLaunchKernel"), func(call string) bool { return !strings.Contains(call, "gpu=0") }) {
		t.Error("a card that was not free was tested")
	}

	m.SetScenario(append(others, "gpu 0 processes=7:1M", "gpu 1 faulty_sms=1")...)
	m.awaitFindings(api.Unhealthy, "1:wrong_result")
}

func TestAScheduledTestThatGaveWayIsNotRecorded(t *testing.T) {
	m := newMachine(t, "gpus 1", small, "call cuLaunchKernel delay_ms=300")
	m.serve("--selftest-interval", "1h")
	simtest.Eventually(m.t, "the test is under way", func() bool { return len(m.Calls("cuLaunchKernel")) > 0 })
	m.Expect(0, "scheduled test", "status")
	m.Expect(0, "", "run", "--", "true")
	h := m.awaitPolls(3)
	simtest.Equal(t, "verdict", h.Verdict, api.Healthy)
	simtest.Equal(t, "it counts as tested", isTested(0)(h), false)
	simtest.Equal(t, "tests in the history", len(m.events(api.EventSelftest)), 0)
}

func TestAnotherUsersFailureIsCheckedAndNotBelieved(t *testing.T) {
	m := newMachine(t, "gpus 2", small)
	asUser := m.AnotherUser()
	m.serve("--selftest-interval", "1h")
	m.await("the first tests are over", isTested(1))

	// The user's driver finds both cards faulty, and the daemon's only one.
	m.Write("theirs", "gpus 2\ngpu * sms=2 faulty_sms=0,1\n")
	m.SetScenario("gpus 2", small, "gpu 1 faulty_sms=0,1")
	simtest.Holds(t, asUser("selftest", "--only", "reduce"), "unhealthy: 2 GPUs", "The daemon will test")
	simtest.Eventually(m.t, "both have been tested again", func() bool { return len(m.events(api.EventSelftest)) == 4 })
	simtest.Holds(t, asUser("ack", "--all"), "may only read")
	m.awaitFindings(api.Unhealthy, "1:wrong_result")
}

func TestAStuckDaemonsFindingsAreNotTakenForNone(t *testing.T) {
	m := serving(t, "gpus 1", "gpu 0 faulty_sms=1")
	m.Expect(1, "", "selftest", "--only", "kldiv")
	m.SetScenario("gpus 1")
	simtest.Check(t, m.daemon.Process.Signal(syscall.SIGSTOP))
	m.Expect(3, "gpud unknown: the daemon did not answer", "status", "--format", "line")
	m.Expect(0, "the daemon's findings, since it did not answer", "selftest", "--only", "kldiv", "--json")
	simtest.Check(t, m.daemon.Process.Signal(syscall.SIGCONT))
}
