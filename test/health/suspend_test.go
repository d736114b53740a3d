package health

import (
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/simtest"
)

const heldLaunch = "call cuLaunchKernel gpu=0 wait"

// A suspension is a command that has been stopped in the middle of a launch.
type suspension struct {
	node    *simtest.Node
	job     *simtest.Job
	child   int
	stopped []int
}

func (s *suspension) signal(signal syscall.Signal) {
	for _, pid := range s.stopped {
		simtest.Check(s.node.T, syscall.Kill(pid, signal))
	}
}

func holdInLaunch(n *simtest.Node, args ...string) *suspension {
	n.SetScenario("gpus 2", "gpu * arch=80 sms=2 memory=16M", heldLaunch)
	s := &suspension{node: n, job: n.Job(append(args, "--gpu", "0")...)}
	n.T.Cleanup(func() { _ = s.job.Cmd.Process.Kill() })
	s.child = n.AwaitCall("cuLaunchKernel gpu=0")
	return s
}

func (s *suspension) resume() {
	s.node.SetScenario("gpus 2", "gpu * arch=80 sms=2 memory=16M")
	s.signal(syscall.SIGCONT)
}

// Only a real stop leaves a gap in the clock. One serves all the cases, and the rest of the limit is fast-forwarded.
func TestSuspensionCountsAgainstNoCard(t *testing.T) {
	t.Parallel()
	const stop, limit = 4 * time.Second, 20 * time.Second
	served := simtest.Booted(t, "gpus 2", "gpu * arch=80 sms=2 memory=16M")
	served.SetLimits("silence=3s")
	served.Serve()
	served.AwaitFindings(api.Healthy, "")
	sensor := served.AwaitCall("nvmlEventSetCreate")
	changes := len(served.Events(api.EventVerdictChanged))

	frozen := holdInLaunch(served, "selftest", "--only", "kldiv")
	frozen.stopped = []int{frozen.job.Cmd.Process.Pid, frozen.child, served.Daemon.Process.Pid, sensor}
	frozen.signal(syscall.SIGSTOP)
	burn := holdInLaunch(simtest.NewNode(t), "burn", "--duration", "1ms")
	burn.stopped = []int{burn.job.Cmd.Process.Pid}
	burn.signal(syscall.SIGSTOP)
	timed := holdInLaunch(simtest.NewNode(t), "selftest", "--only", "kldiv", "--timeout", limit.String())
	timed.stopped = []int{timed.job.Cmd.Process.Pid}
	timed.signal(syscall.SIGSTOP)

	time.Sleep(stop)
	for _, s := range []*suspension{frozen, burn, timed} {
		simtest.Check(t, simtest.FastForward(s.child, limit-stop))
		s.resume()
		s.job.Exits(0, "healthy")
	}
	simtest.Equal(t, "the daemon's verdict", served.AwaitPolls(1).Verdict, api.Healthy)
	simtest.Equal(t, "changes of verdict", len(served.Events(api.EventVerdictChanged)), changes)
}

func TestAStoppedSensorIsNoHungCard(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	sensor := n.AwaitCall("nvmlEventSetCreate")
	n.SetScenario("gpus 2", "call nvmlDeviceGetPowerUsage gpu=1 wait")
	n.Write("calls", "")
	n.AwaitCall("nvmlDeviceGetPowerUsage gpu=1")
	simtest.Check(t, syscall.Kill(sensor, syscall.SIGSTOP))
	simtest.Eventually(t, "the sensor stops", func() bool { return host.IsStopped(sensor) })
	n.SetScenario("gpus 2")
	simtest.Check(t, simtest.FastForward(sensor, time.Minute))
	n.AwaitFresh(1)
	n.AwaitFindings(api.Healthy, "")
	simtest.Equal(t, "findings raised", len(n.Events(api.EventFindingRaised)), 0)
}
