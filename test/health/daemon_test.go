package health

import (
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAFullLogHoldsNothingUp(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	unread, log, err := os.Pipe()
	simtest.Check(t, err)
	defer func() { _, _ = unread.Close(), log.Close() }()
	size, err := unix.FcntlInt(log.Fd(), unix.F_GETPIPE_SZ, 0)
	simtest.Check(t, err)
	_, err = log.Write(make([]byte, size))
	simtest.Check(t, err)

	n.Daemon = n.Command("serve")
	n.Daemon.Stderr = log
	n.Background(n.Daemon)
	n.AwaitFindings(api.Healthy, "")
	n.Printk(simtest.Xid(0, 79))
	n.AwaitFindings(api.Unhealthy, "0:gpu_lost")
	n.StopDaemon(syscall.SIGTERM)
}

func TestNoRetestIsPromisedInExclusiveMode(t *testing.T) {
	t.Parallel()
	const exclusive = "gpus 1\ngpu 0 sms=1 compute_mode=3\n"
	n := simtest.Booted(t, exclusive)
	asUser := n.AnotherUser()
	n.Serve("--selftest-interval", "1h")
	n.Write("theirs", exclusive+"gpu 0 faulty_sms=0\n")
	simtest.Holds(t, asUser(checkedSelftest...), "The daemon will not test a GPU in exclusive mode")
}

func TestAnIdleCardThatRunsNothingIsNotHandedOut(t *testing.T) {
	for _, c := range []struct {
		gpus, fault string
		verdict     api.Verdict
	}{
		{"gpus 2", "call cuLaunchKernel gpu=0 return=719", api.Unhealthy},
		{"gpus 1", "call cuLaunchKernel crash", api.Unknown},
		{"gpus 1", "call cuDevicePrimaryCtxRetain return=46\ncall cuCtxCreate* return=46", api.Unknown},
		{"gpus 1", "call cuDevicePrimaryCtxRetain return=999\ncall cuCtxCreate* return=999", api.Unknown},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			n := simtest.Booted(t, c.gpus, "gpu * sms=1", c.fault)
			n.SetLimits("retry=10ms")
			n.Serve("--selftest-interval", "1h")
			n.AwaitFindings(c.verdict, "0:cannot_run")
			n.Expect(3, "cannot run work", "select", "--gpu", "0")
			n.SetScenario(c.gpus, "gpu * sms=1")
			n.Expect(0, "", append(leastSelftest, "--gpu", "0")...)
			n.AwaitFindings(api.Healthy, "")
		})
	}
}
