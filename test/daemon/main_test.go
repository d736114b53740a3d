// Package daemon tests "gpud serve", and the commands that use it, over the simulated driver.
package daemon

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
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
	if socket := os.Getenv(bareSocketVariable); socket != "" {
		serveBare(socket)
	}
	simtest.Main(m)
}

// A machine is a simulated node that may have a daemon.
type machine struct {
	*simtest.Node
	t      testing.TB
	socket string
	client *client.Client
	daemon *exec.Cmd
}

func newMachine(t testing.TB, scenario ...string) *machine {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	m := &machine{Node: simtest.NewNode(t), t: t}
	m.socket = m.Path("gpud.sock")
	m.client = m.Client()
	m.Write("gpud.toml", `poll_interval = "100ms"`)
	m.stage(scenario...)
	return m
}

// serving returns a machine whose daemon has read the GPUs.
func serving(t testing.TB, scenario ...string) *machine {
	m := newMachine(t, scenario...)
	m.serve()
	m.await(api.DaemonWatching)
	return m
}

func (m *machine) stage(scenario ...string) {
	m.SetScenario(append([]string{"node device_file=" + m.Path("nvidia0")}, scenario...)...)
}

// serve does not wait for the daemon.
func (m *machine) serve(args ...string) {
	m.daemon = m.Start(simtest.Binary(), append([]string{"serve"}, args...)...)
}

func (m *machine) stop() {
	simtest.Check(m.t, m.daemon.Process.Signal(syscall.SIGTERM))
	simtest.Check(m.t, m.daemon.Wait())
}

func (m *machine) await(state api.DaemonState) (d api.Daemon) {
	m.t.Helper()
	simtest.Eventually(m.t, "the daemon is "+string(state), func() bool {
		d, _ = m.client.Daemon(m.t.Context())
		return d.State == state
	})
	return d
}

func (m *machine) awaitSample(gpu int, what string, condition func(api.Sample) bool) (found api.Sample) {
	m.t.Helper()
	simtest.Eventually(m.t, fmt.Sprint("gpu ", gpu, " ", what), func() bool {
		samples, _ := m.client.Samples(m.t.Context())
		return slices.ContainsFunc(samples.GPUs, func(s api.Sample) bool {
			found = s
			return s.Index == gpu && s.ParentUUID == "" && condition(s)
		})
	})
	return found
}

func (m *machine) awaitFresh(gpu int) {
	m.t.Helper()
	now := time.Now()
	m.awaitSample(gpu, "is read anew", func(s api.Sample) bool { return s.Problem == nil && s.Time.After(now) })
}

func (m *machine) awaitProblem(gpu int, code api.Reason) api.Sample {
	m.t.Helper()
	return m.awaitSample(gpu, "is "+string(code), func(s api.Sample) bool { return s.Problem != nil && s.Problem.Code == code })
}

// awaitCaller returns the first process to make a driver call.
func (m *machine) awaitCaller(call string) (pid int) {
	m.t.Helper()
	simtest.Eventually(m.t, call+" is called", func() bool { return len(m.Calls(call)) > 0 })
	_, id, _ := strings.Cut(m.Calls(call)[0], "pid=")
	_, err := fmt.Sscan(id, &pid)
	simtest.Check(m.t, err)
	return pid
}

// holders lists the descriptors, in any process, of the file that stands for /dev/nvidia0.
func (m *machine) holders() []string {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	return slices.DeleteFunc(descriptors, func(fd string) bool {
		target, _ := os.Readlink(fd)
		return target != m.Path("nvidia0")
	})
}

func (m *machine) dial() net.Conn {
	conn, err := net.Dial("unix", m.socket)
	simtest.Check(m.t, err)
	m.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func request(method, path, body string) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: gpud\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
}

// begin sends a request, and returns once the response's headers have come.
func (m *machine) begin(conn net.Conn, text string) *http.Response {
	m.t.Helper()
	go func() { _, _ = io.WriteString(conn, text) }() // the daemon may refuse it unread
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	simtest.Check(m.t, err)
	return response
}

func (m *machine) exchange(text string) (*http.Response, string) {
	m.t.Helper()
	conn := m.dial()
	defer func() { _ = conn.Close() }()
	response := m.begin(conn, text)
	body, err := io.ReadAll(response.Body)
	simtest.Check(m.t, err)
	return response, string(body)
}

func isAlive(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "zombie")
}
