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
func (m *machine) starve() (feed func()) {
	m.health()
	var limit unix.Rlimit
	pid := m.daemon.Process.Pid
	simtest.Check(m.t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit))
	simtest.Check(m.t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: limit.Max}, nil))
	return func() { simtest.Check(m.t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil)) }
}

func TestNoDescriptorsIsUnknownAndForgetsNothing(t *testing.T) {
	m := newMachine(t, "gpus 2", "gpu 0 ecc_errors=1")
	m.serve()
	m.await(api.Unhealthy, "uncorrectable_ecc")
	m.Expect(0, "", "ack", "--all")
	feed := m.starve()
	m.killSensors()
	simtest.Eventually(t, "no sensor can start", func() bool {
		problem := m.sample().Problem
		return problem != nil && strings.Contains(problem.Message, "too many open files")
	})
	m.await(api.Unknown)
	m.Printk(simtest.Xid(1, 92))
	m.await(api.Unknown, "xid_92")
	waiting := make(chan error)
	go func() {
		_, err := m.Client().Daemon(t.Context())
		waiting <- err
	}()
	time.Sleep(100 * time.Millisecond) // for the daemon to fail to accept it

	feed()
	simtest.Check(t, <-waiting)
	simtest.Eventually(t, "the GPUs are read again", func() bool { return m.health().Verdict != api.Unknown })
	m.awaitPolls(3)
	simtest.Equal(t, "the findings", fmt.Sprint(standing(m.health())), "[xid_92]")
}

func TestNoDescriptorsEndNoPause(t *testing.T) {
	m := newMachine(t, "gpus 1")
	m.serve()
	m.Expect(0, "Paused", "pause")
	defer m.starve()()
	for range 25 { // the daemon looks for the pause each second
		time.Sleep(100 * time.Millisecond)
		simtest.Equal(t, "the reason", m.health().Reason, api.ReasonPaused)
	}
}
