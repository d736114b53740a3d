// Package health tests status, events, ack and the daemon's own self-tests, through the real binary over the simulated driver.
package health

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) {
	simtest.Main(m)
}

// A machine is a simulated node with a kernel log, and perhaps a daemon.
type machine struct {
	*simtest.Node
	t      testing.TB
	client *client.Client
	daemon *exec.Cmd
}

func newMachine(t testing.TB, scenario ...string) *machine {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	m := &machine{Node: simtest.NewNode(t, scenario...), t: t}
	m.client = m.Client()
	m.configure()
	m.Boot("first")
	return m
}

func serving(t testing.TB, scenario ...string) *machine {
	m := newMachine(t, scenario...)
	m.serve()
	return m
}

func (m *machine) configure(lines ...string) {
	m.Write("gpud.toml", "poll_interval = '100ms'\n"+strings.Join(lines, "\n"))
}

// plug puts an NVIDIA function of a class on the PCI bus.
func (m *machine) plug(address, class string) {
	m.Write("host/sys/bus/pci/devices/"+address+"/vendor", "0x10de\n")
	m.Write("host/sys/bus/pci/devices/"+address+"/class", class+"\n")
}

func (m *machine) appendTo(name string) *os.File {
	file, err := os.OpenFile(m.Path(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	simtest.Check(m.t, err)
	m.t.Cleanup(func() { _ = file.Close() })
	return file
}

// serve returns the daemon's first verdict.
func (m *machine) serve(args ...string) api.Health {
	m.t.Helper()
	m.daemon = m.Serve(args...)
	return m.await("the daemon answers", func(api.Health) bool { return true })
}

func (m *machine) end(signal syscall.Signal) {
	simtest.Check(m.t, m.daemon.Process.Signal(signal))
	if err := m.daemon.Wait(); signal != syscall.SIGKILL {
		simtest.Check(m.t, err)
	}
}

func (m *machine) await(what string, condition func(api.Health) bool) (h api.Health) {
	m.t.Helper()
	defer func() {
		if m.t.Failed() {
			m.t.Logf("the node was last %s (%s), with %q", h.Verdict, h.Reason, findings(h))
		}
	}()
	simtest.Eventually(m.t, what, func() bool {
		var err error
		h, err = m.client.Health(m.t.Context())
		return err == nil && condition(h)
	})
	return h
}

// awaitFindings waits until exactly these stand, as [findings] writes them.
func (m *machine) awaitFindings(verdict api.Verdict, want string) api.Health {
	m.t.Helper()
	return m.await(fmt.Sprintf("the node is %s with %q", verdict, want), func(h api.Health) bool { return h.Verdict == verdict && findings(h) == want })
}

// findings writes those that stand, as in "node:gpu_missing 2:xid_48".
func findings(h api.Health) string {
	var all []string
	for _, f := range h.Findings {
		all = append(all, "node:"+f.Code)
	}
	for _, g := range h.GPUs {
		for _, f := range g.Findings {
			all = append(all, fmt.Sprint(g.Index, ":", f.Code))
		}
	}
	return strings.Join(all, " ")
}

// awaitPolls returns the health after the daemon has sampled the GPUs so many more times.
func (m *machine) awaitPolls(count int) api.Health {
	m.t.Helper()
	goal := len(m.Calls("nvmlDeviceGetCount")) + count + 1
	return m.await("the GPUs have been sampled", func(api.Health) bool { return len(m.Calls("nvmlDeviceGetCount")) >= goal })
}

func (m *machine) events(kind api.EventKind) []api.Event {
	m.t.Helper()
	all, err := m.client.Events(m.t.Context(), time.Time{})
	simtest.Check(m.t, err)
	return slices.DeleteFunc(all.Events, func(e api.Event) bool { return e.Kind != kind })
}

// timesListed adds up the counts of an Xid in the events.
func (m *machine) timesListed(xid int) (count int) {
	for _, e := range m.events(api.EventXid) {
		if e.Xid.Value == xid {
			count += e.Count
		}
	}
	return count
}
