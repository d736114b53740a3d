package lease_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func (m *machine) selftest(flags ...string) *job {
	m.t.Helper()
	return m.gpud(append([]string{"selftest", "--only", "kldiv"}, flags...)...)
}

func (m *machine) scheduled() *job {
	m.t.Helper()
	self, err := os.Executable()
	simtest.Check(m.t, err)
	return m.start(self, scheduledRole)
}

// stuck starts a test whose child hangs in its first kernel.
func (m *machine) stuck(start func() *job) *job {
	m.t.Helper()
	m.stage("call cuLaunchKernel hang")
	j := start()
	simtest.Eventually(m.t, "the first kernel", func() bool { return len(m.Calls("cuLaunchKernel")) > 0 })
	return j
}

// launchers returns the processes that launched kernels, once for each unbroken turn.
func (m *machine) launchers() (turns []string) {
	for _, call := range m.Calls("cuLaunchKernel") {
		if pid := strings.Fields(call)[2]; len(turns) == 0 || turns[len(turns)-1] != pid {
			turns = append(turns, pid)
		}
	}
	return turns
}

func TestATestsChildIsNotAJob(t *testing.T) {
	m := newMachine(t, 1)
	first := m.stuck(func() *job { return m.selftest() })
	m.stage("gpu 0 processes=4999999")
	second := m.selftest()
	m.awaitOneLease(api.LeaseSelftest, true)
	run := m.ask()
	m.awaitOneLease(api.LeaseRun, true)
	m.stage()
	first.signal(syscall.SIGKILL)
	second.exits(0, "1 passed")
	run.gets(0)
}

func TestSelectWaitsForATest(t *testing.T) {
	m := newMachine(t, 1)
	test := m.stuck(func() *job { return m.selftest() })
	m.stage("gpu 0 processes=4999999")
	looks := func() int { return len(m.Calls("nvmlDeviceGetComputeMode")) }
	before, choice := looks(), m.gpud("select")
	simtest.Eventually(t, "a look at the card", func() bool { return looks() > before })
	m.stage()
	test.signal(syscall.SIGKILL)
	choice.prints(uuid(0) + "\n")
}

func TestScheduledTestEpilogAndProlog(t *testing.T) {
	m := newMachine(t, 1)
	scheduled := m.stuck(m.scheduled)
	m.awaitOneLease(api.LeaseScheduledTest, false)
	m.stage("call cuLaunchKernel delay_ms=20")
	epilog, prolog := m.selftest(), m.selftest()
	scheduled.exits(0, "gave way", `"interrupted"`)
	epilog.exits(0, "1 passed")
	prolog.exits(0, "1 passed")
	if turns := m.launchers(); len(turns) != 3 {
		t.Errorf("the tests overlapped: %v", turns)
	}
}

func TestARunEndsAScheduledTest(t *testing.T) {
	m := newMachine(t, 1)
	scheduled := m.stuck(m.scheduled)
	m.hold().gets(0)
	scheduled.exits(0, "gave way")
}

func TestAScheduledTestTakesOnlyIdleGPUs(t *testing.T) {
	m := newMachine(t, 4, "gpu 1 compute_mode=3", "gpu 2 processes=7")
	m.hold().gets(0)
	m.scheduled().exits(0, "leased to sh", "exclusive mode", "in use by pid 7", `"pass"`)
	if all := m.Calls("cuLaunchKernel"); len(all) != len(m.Calls("cuLaunchKernel gpu=3")) {
		t.Errorf("launched %v", all)
	}
}

func TestOnlyRootTestsALeasedIdleGPU(t *testing.T) {
	m := newMachine(t, 1)
	user := m.unprivileged()
	user.hold()
	user.selftest().exits(3, "leased to sh")
	user.selftest("--share").exits(0, "1 passed")
	m.gpud("burn", "--duration", "1s").exits(3, "leased to sh")
	m.gpud("bench").exits(3, "leased to sh")

	needRoot(t)
	m.selftest().exits(0, "no process uses it")
	m.stage("gpu 0 processes=7")
	m.selftest().exits(3, "in use by pid 7", "leased to sh")
}

func TestAUsersStuckTestDoesNotKeepRootOut(t *testing.T) {
	m := newMachine(t, 1)
	user := m.as(60001)
	m.stuck(func() *job { return user.selftest() })
	m.stage()
	m.selftest().exits(0, "no process uses it")
}

func TestAStuckTestHidesNoOtherGPU(t *testing.T) {
	m := newMachine(t, 2)
	m.stuck(func() *job { return m.selftest("--gpu", "0") })
	m.stage()
	m.selftest("--timeout", "20s").exits(3, "leased to gpud selftest", "1 passed")
}

func TestABurnLeasesOnlyWhatItUses(t *testing.T) {
	m := newMachine(t, 2)
	m.stage("gpu 1 processes=7", "call cuLaunchKernel hang")
	m.gpud("burn")
	simtest.Eventually(t, "the burn", func() bool { return len(m.Calls("cuLaunchKernel")) > 0 })
	m.stage()
	m.ask("--gpu", "0").exits(125, "leased to gpud burn")
	m.selftest("--gpu", "0").exits(3, "leased to gpud burn")
	m.hold().gets(1)
}
