package endurance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// starve lets the daemon open nothing more. The machine's client keeps the connection that it has.
func starve(n *simtest.Node) (feed func()) {
	n.Health()
	var limit unix.Rlimit
	pid := n.Daemon.Process.Pid
	simtest.Check(n.T, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit))
	simtest.Check(n.T, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: limit.Max}, nil))
	return func() { simtest.Check(n.T, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil)) }
}

func TestNoDescriptorsIsUnknownAndForgetsNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 2", "gpu 0 ecc_errors=1")
	n.Serve()
	awaitCodes(n, api.Unhealthy, "uncorrectable_ecc")
	n.Expect(0, "", "ack", "--all")
	feed := starve(n)
	killSensors(n)
	simtest.Eventually(t, "no sensor can start", func() bool {
		problem := n.Sample(0).Problem
		return problem != nil && strings.Contains(problem.Message, "too many open files")
	})
	awaitCodes(n, api.Unknown)
	n.Printk(simtest.Xid(1, 92))
	awaitCodes(n, api.Unknown, "xid_92")
	waiting := make(chan error)
	go func() {
		_, err := n.NewClient().Daemon(t.Context())
		waiting <- err
	}()
	simtest.Eventually(t, "the daemon has failed to accept it", func() bool { return strings.Contains(n.Read("gpud.log"), "Accept error") })

	feed()
	simtest.Check(t, <-waiting)
	simtest.Eventually(t, "the GPUs are read again", func() bool { return n.Health().Verdict != api.Unknown })
	n.AwaitPolls(3)
	simtest.Equal(t, "the findings", fmt.Sprint(standing(n.Health())), "[xid_92]")
}

func TestNoDescriptorsEndNoPause(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	n.Serve()
	n.Expect(0, "Paused", "pause")
	defer starve(n)()
	for range 25 { // the daemon looks for the pause each second
		time.Sleep(100 * time.Millisecond)
		simtest.Equal(t, "the reason", n.Health().Reason, api.ReasonPaused)
	}
}
