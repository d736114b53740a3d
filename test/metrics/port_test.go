package metrics

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/simtest"
)

func askPort(method, address, path string) (status int, body string) {
	return simtest.Ask(simtest.HTTPClient(func() (net.Conn, error) { return net.Dial("tcp", address) }), method, path, "")
}

// tcpSockets counts the daemon's, whether they listen or are connected.
func tcpSockets(n *simtest.Node) (count int) {
	process := fmt.Sprint("/proc/", n.Daemon.Process.Pid)
	v4, _ := os.ReadFile(process + "/net/tcp")
	v6, _ := os.ReadFile(process + "/net/tcp6")
	descriptors, _ := filepath.Glob(process + "/fd/*")
	for _, fd := range descriptors {
		target, _ := os.Readlink(fd)
		inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:[")
		for line := range strings.Lines(string(v4) + string(v6)) {
			if columns := strings.Fields(line); isSocket && len(columns) > 9 && columns[9] == inode {
				count++
				break
			}
		}
	}
	return count
}

func TestPortIsClosedUnlessSetAndReloadSwitchesOnlyDCGM(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Serve()
	simtest.Equal(t, "dcgm-exporter's series", scrapeOf(n).values("DCGM_FI_DEV_GPU_TEMP"), "")
	n.Configure(fmt.Sprintf("dcgm_metrics = true\nmetrics_address = %q", simtest.FreeAddress(t)))
	simtest.Check(t, n.Daemon.Process.Signal(syscall.SIGHUP))
	awaitValues(n, "DCGM_FI_DEV_GPU_TEMP", "41")
	simtest.Holds(t, n.Read("gpud.log"), "a change of metrics_address needs a restart")
	simtest.Equal(t, "TCP sockets", tcpSockets(n), 0)

	n.StopDaemon(syscall.SIGTERM)
	n.Serve()
	simtest.Equal(t, "TCP sockets after a restart", tcpSockets(n), 1)
	n.StopDaemon(syscall.SIGTERM)
	n.Serve("--metrics-address", "off", "--dcgm-metrics=false")
	simtest.Equal(t, "TCP sockets with the flag off", tcpSockets(n), 0)
	simtest.Equal(t, "dcgm-exporter's series with the flag off", scrapeOf(n).values("DCGM_FI_DEV_GPU_TEMP"), "")
}

func TestPortServesOnlyMetricsAndOwnLiveness(t *testing.T) {
	t.Parallel()
	n, address := simtest.Booted(t, "gpus 2", "call nvmlDevice* gpu=1 return=15"), simtest.FreeAddress(t).String()
	n.Env = append(n.Env, "GPUD_METRICS_ADDRESS="+address)
	n.Serve()
	awaitValues(n, "gpud_node_verdict verdict=unhealthy", "1")
	_, text := askPort("GET", address, "/metrics")
	simtest.Holds(t, text, `gpud_node_verdict{verdict="unhealthy"} 1`)
	for request, want := range map[string]int{
		"GET /healthz": 200, "HEAD /metrics": 200, "POST /metrics": 405, "POST /healthz": 405,
		"GET /": 404, "GET /v1/gpus": 404, "GET /v1/health": 404, "GET /v1/events": 404, "POST /v1/pause": 404, "POST /v1/selftest": 404,
		"GET /metrics?" + strings.Repeat("x", 24<<10): 431,
	} {
		method, path, _ := strings.Cut(request, " ")
		status, _ := askPort(method, address, path)
		simtest.Equal(t, fmt.Sprintf("%.20s", request), status, want)
	}
	n.Expect(0, "", "pause")
	status, _ := askPort("GET", address, "/healthz")
	simtest.Equal(t, "liveness in a pause", status, 200)
}

func TestIdleCallersNeitherPileUpNorShutOthersOut(t *testing.T) {
	t.Parallel()
	n, address := simtest.Booted(t, "gpus 1"), simtest.FreeAddress(t).String()
	n.Serve("--metrics-address", address)
	var last net.Conn
	for range 200 {
		conn, err := net.Dial("tcp", address)
		simtest.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		last = conn
	}
	status, _ := askPort("GET", address, "/healthz")
	simtest.Equal(t, "liveness", status, 200)
	if sockets := tcpSockets(n); sockets > 1+64 {
		t.Errorf("the daemon holds %d TCP sockets", sockets)
	}
	n.Expect(0, "healthy", "status")
	simtest.Check(t, last.SetDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(last); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a silent caller was never dropped")
	}
}

func TestPortInUse(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t)
	other, err := net.Listen("tcp", "127.0.0.1:0")
	simtest.Check(t, err)
	defer func() { _ = other.Close() }()
	n.Expect(3, "address already in use). Give metrics_address", "serve", "--metrics-address", other.Addr().String())
}

// This thread, and so the daemon, is confined as RestrictAddressFamilies=AF_UNIX would confine it.
func TestForbiddenPortNamesTheDropIn(t *testing.T) {
	t.Parallel()
	n, address := simtest.Booted(t), simtest.FreeAddress(t).String()
	const load, ifEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const callNumber, firstArgument = 0, 16
	filter := []unix.SockFilter{
		{Code: load, K: callNumber}, {Code: ifEqual, K: unix.SYS_SOCKET, Jf: 3},
		{Code: load, K: firstArgument}, {Code: ifEqual, K: unix.AF_UNIX, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)}, {Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread() // the thread ends with the test
	simtest.Check(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Skip("needs seccomp:", errno)
	}
	n.Expect(2, "RestrictAddressFamilies and IPAddressDeny. Install gpud's metrics.conf", "serve", "--metrics-address", address)
}
