// Package daemon tests "gpud serve", and the commands that use it, over the simulated driver.
package daemon

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) {
	if socket := os.Getenv(bareSocketVariable); socket != "" {
		serveBare(socket)
	}
	simtest.Main(m)
}

// newNode returns a node on which NVML holds a file open, as it would /dev/nvidia0.
func newNode(t testing.TB, scenario ...string) *simtest.Node {
	n := simtest.Booted(t)
	n.BaseScenario = append(n.BaseScenario, "node device_file="+n.Path("nvidia0"))
	n.SetScenario(scenario...)
	return n
}

// serving returns a node whose daemon has read the GPUs.
func serving(t testing.TB, scenario ...string) *simtest.Node {
	n := newNode(t, scenario...)
	n.StartDaemon()
	n.AwaitState(api.DaemonWatching)
	return n
}

// holders lists the descriptors, in any process, of the file that stands for /dev/nvidia0.
func holders(n *simtest.Node) []string {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	return slices.DeleteFunc(descriptors, func(fd string) bool {
		target, _ := os.Readlink(fd)
		return target != n.Path("nvidia0")
	})
}

func connect(n *simtest.Node) net.Conn {
	conn, err := n.Dial()
	simtest.Check(n.T, err)
	n.T.Cleanup(func() { _ = conn.Close() })
	return conn
}

func request(method, path, body string) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: gpud\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
}

// begin sends a request, and returns once the response's headers have come.
func begin(n *simtest.Node, conn net.Conn, text string) *http.Response {
	n.T.Helper()
	go func() { _, _ = io.WriteString(conn, text) }() // the daemon may refuse it unread
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	simtest.Check(n.T, err)
	return response
}

func exchange(n *simtest.Node, text string) (*http.Response, string) {
	n.T.Helper()
	conn := connect(n)
	defer func() { _ = conn.Close() }()
	response := begin(n, conn, text)
	body, err := io.ReadAll(response.Body)
	simtest.Check(n.T, err)
	return response, string(body)
}

func isAlive(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "zombie")
}
