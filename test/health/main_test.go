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
	m.client = client.New(m.Path("gpud.sock"))
	t.Cleanup(m.client.Close)
	m.configure()
	m.Boot("first")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.Read("log"))
		}
	})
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

// background starts a command, which the end of the test kills.
func (m *machine) background(cmd *exec.Cmd) {
	simtest.Check(m.t, cmd.Start())
	m.t.Cleanup(func() { _ = cmd.Wait() })
}

func (m *machine) appendTo(name string) *os.File {
	file, err := os.OpenFile(m.Path(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	simtest.Check(m.t, err)
	m.t.Cleanup(func() { _ = file.Close() })
	return file
}

func (m *machine) launch(args ...string) {
	m.daemon = m.Command(append([]string{"serve"}, args...)...)
	m.daemon.Stderr = m.appendTo("log")
	m.background(m.daemon)
}

// serve returns once the daemon has judged the GPUs, or found that it cannot.
func (m *machine) serve(args ...string) api.Health {
	m.t.Helper()
	m.launch(args...)
	return m.await("the daemon has started", func(h api.Health) bool {
		return h.Reason != api.ReasonStarting && (len(h.GPUs) > 0 || h.Verdict == api.Unknown || h.Reason == api.ReasonVersionMismatch)
	})
}

func (m *machine) end(signal syscall.Signal) {
	simtest.Check(m.t, m.daemon.Process.Signal(signal))
	if err := m.daemon.Wait(); signal != syscall.SIGKILL {
		simtest.Check(m.t, err)
	}
}

func (m *machine) until(what string, condition func() bool) {
	m.t.Helper()
	for started := time.Now(); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Since(started) > time.Minute {
			m.t.Fatalf("gave up waiting until %s:\n%s", what, m.Run("status", "--timeout", "2s").Stdout)
		}
	}
}

func (m *machine) await(what string, condition func(api.Health) bool) (h api.Health) {
	m.t.Helper()
	m.until(what, func() bool {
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

// anotherUser returns a way to run gpud as a user who may only read, over the scenario in the file "theirs".
func (m *machine) anotherUser() func(args ...string) string {
	if os.Geteuid() != 0 {
		m.t.Skip("needs root, to run as another user")
	}
	// They may not be able to reach the checkout, so they get copies of gpud and the driver.
	binary, err := os.ReadFile(simtest.Binary())
	simtest.Check(m.t, err)
	syscall.ForkLock.Lock() // a fork that inherits the open file would make it unfit to run
	err = os.WriteFile(m.Path("gpud"), binary, 0o755)
	syscall.ForkLock.Unlock()
	simtest.Check(m.t, err)
	simtest.Check(m.t, os.Chmod(m.Dir, 0o755))
	m.RemoveSymbols()
	return func(args ...string) string {
		cmd := m.Command(args...)
		cmd.Env = append(slices.Clone(cmd.Env), "GPUD_SIM_SCENARIO="+m.Path("theirs"))
		cmd.Path, cmd.SysProcAttr = m.Path("gpud"), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4000, Gid: 4000}}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
}
