package lease_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func startSelftest(n *simtest.Node, flags ...string) *simtest.Job {
	n.T.Helper()
	return n.Job(append([]string{"selftest", "--only", "kldiv"}, flags...)...)
}

func startScheduled(n *simtest.Node) *simtest.Job {
	n.T.Helper()
	self, err := os.Executable()
	simtest.Check(n.T, err)
	return n.ProgramJob(self, scheduledRole)
}

// startStuck starts a test whose child hangs in its first kernel.
func startStuck(n *simtest.Node, start func() *simtest.Job) *simtest.Job {
	n.T.Helper()
	n.SetLimits("step=10m") // or on a loaded machine it would end as hung before the test is done with it
	n.SetScenario("call cuLaunchKernel hang")
	j := start()
	simtest.Eventually(n.T, "the first kernel", func() bool { return len(n.Calls("cuLaunchKernel")) > 0 })
	return j
}

// launchers returns the processes that launched kernels, once for each unbroken turn.
func launchers(n *simtest.Node) (turns []string) {
	for _, call := range n.Calls("cuLaunchKernel") {
		if pid := strings.Fields(call)[2]; len(turns) == 0 || turns[len(turns)-1] != pid {
			turns = append(turns, pid)
		}
	}
	return turns
}

func TestATestsChildIsNotAJob(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	first := startStuck(n, func() *simtest.Job { return startSelftest(n) })
	n.SetScenario("gpu 0 processes=4999999")
	second := startSelftest(n)
	awaitOneLease(n, api.LeaseSelftest, true)
	run := startRun(n)
	awaitOneLease(n, api.LeaseRun, true)
	n.SetScenario()
	first.Signal(syscall.SIGKILL)
	second.Exits(0, "1 passed")
	gets(run, 0)
}

func TestSelectWaitsForATest(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	test := startStuck(n, func() *simtest.Job { return startSelftest(n) })
	n.SetScenario("gpu 0 processes=4999999")
	looks := func() int { return len(n.Calls("nvmlDeviceGetComputeMode")) }
	before, choice := looks(), n.Job("select")
	simtest.Eventually(t, "a look at the card", func() bool { return looks() > before })
	n.SetScenario()
	test.Signal(syscall.SIGKILL)
	choice.Prints(uuid(0) + "\n")
}

func TestScheduledTestEpilogAndProlog(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	scheduled := startStuck(n, func() *simtest.Job { return startScheduled(n) })
	awaitOneLease(n, api.LeaseScheduledTest, false)
	n.SetScenario("call cuLaunchKernel delay_ms=20")
	epilog, prolog := startSelftest(n), startSelftest(n)
	scheduled.Exits(0, "gave way", `"interrupted"`)
	epilog.Exits(0, "1 passed")
	prolog.Exits(0, "1 passed")
	if turns := launchers(n); len(turns) != 3 {
		t.Errorf("the tests overlapped: %v", turns)
	}
}

func TestARunEndsAScheduledTest(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	scheduled := startStuck(n, func() *simtest.Job { return startScheduled(n) })
	gets(hold(n), 0)
	scheduled.Exits(0, "gave way")
}

func TestAScheduledTestTakesOnlyIdleGPUs(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4, "gpu 1 compute_mode=3", "gpu 2 processes=7")
	gets(hold(n), 0)
	startScheduled(n).Exits(0, "leased to sh", "exclusive mode", "in use by pid 7", `"pass"`)
	if all := n.Calls("cuLaunchKernel"); len(all) != len(n.Calls("cuLaunchKernel gpu=3")) {
		t.Errorf("launched %v", all)
	}
}

func TestOnlyRootTestsALeasedIdleGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	user := unprivileged(n)
	hold(user)
	startSelftest(user).Exits(3, "leased to sh")
	startSelftest(user, "--share").Exits(0, "1 passed")
	n.Job("burn", "--duration", "1s").Exits(3, "leased to sh")
	n.Job("bench").Exits(3, "leased to sh")

	simtest.NeedRoot(t)
	startSelftest(n).Exits(0, "no process uses it")
	n.SetScenario("gpu 0 processes=7")
	startSelftest(n).Exits(3, "in use by pid 7", "leased to sh")
}

func TestAUsersStuckTestDoesNotKeepRootOut(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	user := asUser(n, 60001)
	startStuck(user, func() *simtest.Job { return startSelftest(user) })
	n.SetScenario()
	startSelftest(n).Exits(0, "no process uses it")
}

func TestAStuckTestHidesNoOtherGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	startStuck(n, func() *simtest.Job { return startSelftest(n, "--gpu", "0") })
	n.SetScenario()
	startSelftest(n, "--timeout", "20s").Exits(3, "leased to gpud selftest", "1 passed")
}

func TestABurnLeasesOnlyWhatItUses(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	n.SetScenario("gpu 1 processes=7", "call cuLaunchKernel hang")
	n.Job("burn")
	simtest.Eventually(t, "the burn", func() bool { return len(n.Calls("cuLaunchKernel")) > 0 })
	n.SetScenario()
	startRun(n, "--gpu", "0").Exits(125, "leased to gpud burn")
	startSelftest(n, "--gpu", "0").Exits(3, "leased to gpud burn")
	gets(hold(n), 1)
}
