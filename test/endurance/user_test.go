package endurance

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var patient = flag.Bool("patient", false, "also wait out the limits of 20 s and 2 minutes")

const user = 4000

// dialAs changes the user of one thread, for as long as it takes to connect.
func dialAs(n *simtest.Node, uid int) (net.Conn, error) {
	const keep = ^uintptr(0)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if _, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, keep, uintptr(uid), keep); errno != 0 {
		return nil, errno
	}
	defer func() { _, _, _ = syscall.RawSyscall(syscall.SYS_SETRESUID, keep, 0, keep) }()
	return n.Dial()
}

func clientOf(n *simtest.Node, uid int) *http.Client {
	c := simtest.HTTPClient(func() (net.Conn, error) { return dialAs(n, uid) })
	n.T.Cleanup(c.CloseIdleConnections)
	return c
}

// send reads no answer.
func send(n *simtest.Node, uid int, text string) net.Conn {
	conn, err := dialAs(n, uid)
	simtest.Check(n.T, err)
	n.T.Cleanup(func() { _ = conn.Close() })
	go func() { _, _ = io.WriteString(conn, text) }() // the daemon may never read it all
	return conn
}

func get(path string) string {
	return "GET " + path + " HTTP/1.1\r\nHost: gpud\r\n\r\n"
}

const lateBody = "POST /v1/reports HTTP/1.1\r\nHost: gpud\r\nContent-Length: 1000\r\n\r\n{"

func servingOthers(t testing.TB) *simtest.Node {
	n := newNode(t, "gpus 1")
	n.Env = append(n.Env, "GOMAXPROCS=") // how the daemon shares its threads among callers is under test
	n.AdmitOthers()
	n.Serve()
	return n
}

// fillHistory makes the list of events as long as it gets, which is more than a socket holds.
func fillHistory(n *simtest.Node) {
	report := reportOf(n, api.Healthy)
	report.GPUs[0].Checks = nil
	report.GPUs = slices.Repeat(report.GPUs, 500)
	for range 8 {
		n.Record(report)
	}
}

func TestUserReadsAllAndChangesNothing(t *testing.T) {
	t.Parallel()
	n := servingOthers(t)
	n.Printk(simtest.Xid(0, 92))
	awaitCodes(n, api.Degraded, "xid_92")
	failure, err := json.Marshal(reportOf(n, api.Unhealthy))
	simtest.Check(t, err)
	bodies := map[string]string{"/v1/reports": string(failure), "/v1/ack": `{"all":true}`}

	root, err := simtest.Root()
	simtest.Check(t, err)
	text, err := os.ReadFile(root + "/api/openapi.json")
	simtest.Check(t, err)
	var described struct{ Paths map[string]map[string]any }
	simtest.Check(t, json.Unmarshal(text, &described))
	theirs, before, counts := clientOf(n, user), n.Events(), map[int]int{}
	for path, methods := range described.Paths {
		method, want := "POST", http.StatusForbidden
		if methods["get"] != nil {
			method, want = "GET", http.StatusOK
		}
		status, _ := simtest.Ask(theirs, method, strings.ReplaceAll(path, "{id}", "0"), bodies[path])
		simtest.Equal(t, path, status, want)
		counts[status]++
		simtest.Equal(t, "the reason after "+path, n.Health().Reason, "xid_92")
	}
	// The one more is /v1/selection, which the soak leaves out because it starts a sensor.
	simtest.Equal(t, "routes read", counts[http.StatusOK], len(readRoutes)+1)
	n.AwaitPolls(2)
	simtest.Equal(t, "the history is as it was", reflect.DeepEqual(n.Events(), before), true)

	n.Expect(0, "Paused", "pause")
	simtest.Ask(theirs, "POST", "/v1/resume", "")
	simtest.Equal(t, "the reason after their resume", n.Health().Reason, api.ReasonPaused)
}

// badRequests are what a careless client does with a connection.
var badRequests = []string{"", "GET /healthz HT", lateBody, get("/v1/events?follow=true"), get("/v1/events"), strings.Repeat(get("/metrics"), 100)}

func sendBadRequests(n *simtest.Node, uid, connections int) {
	for i := range connections {
		send(n, uid, badRequests[i%len(badRequests)])
	}
}

// awaitXid has an Xid go all the way to another user.
func awaitXid(n *simtest.Node, reader *http.Client) {
	xid := firstXid + n.Sequence
	n.Printk(simtest.Xid(0, xid))
	simtest.Eventually(n.T, "another user sees the Xid", func() bool {
		_, answer := simtest.Ask(reader, "GET", "/v1/health", "")
		return strings.Contains(answer, fmt.Sprint("xid_", xid))
	})
}

func TestUserStallsNobodyAndCostsLittleMemory(t *testing.T) {
	t.Parallel()
	n := servingOthers(t)
	fillHistory(n)
	before := residentKiB(n.Daemon.Process.Pid)
	sendBadRequests(n, user, 512)
	awaitXid(n, clientOf(n, user+1))
	n.Expect(0, "", "ack", "--all")
	if grown := residentKiB(n.Daemon.Process.Pid) - before; grown > 64<<10 {
		t.Errorf("the daemon grew by %d MiB", grown>>10)
	}
}

// BenchmarkPestered gives the longest that an Xid took to reach a second user, alone and while the first has 512 bad connections.
func BenchmarkPestered(b *testing.B) {
	n := servingOthers(b)
	fillHistory(n)
	reader := clientOf(n, user+1)
	for _, c := range []struct {
		name        string
		connections int
	}{{"alone", 0}, {"pestered", 512}} {
		sendBadRequests(n, user, c.connections)
		var worst time.Duration
		for range 20 * b.N {
			started := time.Now()
			awaitXid(n, reader)
			worst = max(worst, time.Since(started))
		}
		b.ReportMetric(worst.Seconds()*1e3, "ms-"+c.name)
		b.ReportMetric(float64(residentKiB(n.Daemon.Process.Pid)>>10), "MiB-"+c.name)
	}
}

// askAndStay returns the status of one request, and keeps its connection. On a loaded machine, an http.Client may not.
func askAndStay(n *simtest.Node, uid int) int {
	conn := send(n, uid, get("/healthz"))
	simtest.Check(n.T, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	simtest.Check(n.T, err)
	simtest.Check(n.T, response.Body.Close())
	return response.StatusCode
}

func TestReadersTogetherShutNoAdminOut(t *testing.T) {
	for files, most := range map[int]int{8192: 2048, 256: 128} {
		t.Run(fmt.Sprint(files, " descriptors"), func(t *testing.T) {
			t.Parallel()
			n := newNode(t, "gpus 1", "gpu 0 sms=2")
			n.AdmitOthers()
			n.Start("sh", "-c", fmt.Sprint("ulimit -n ", files, " && exec gpud serve"))
			simtest.Eventually(t, "the daemon has started", func() bool {
				h, _ := n.Client().Health(t.Context())
				return h.Verdict == api.Healthy
			})
			for i := range most {
				simtest.Equal(t, "a reader", askAndStay(n, user+i%8), http.StatusOK)
			}
			simtest.Equal(t, "one more", askAndStay(n, user+8), http.StatusTooManyRequests)
			report, err := n.NewClient().Selftest(t.Context(), api.SelftestRequest{Only: []string{"reduce"}}, nil)
			simtest.Check(t, err)
			simtest.Equal(t, "root's self-test", report.Verdict, api.Healthy)
		})
	}
}

func TestSlowConnectionsAreClosed(t *testing.T) {
	t.Parallel()
	n := servingOthers(t)
	fillHistory(n)
	limits := map[string]time.Duration{
		"": 10 * time.Second, "GET /healthz HT": 10 * time.Second, lateBody: 10 * time.Second,
		get("/v1/events?follow=true"): 10 * time.Second,
	}
	if *patient {
		limits[get("/v1/events")], limits[get("/healthz")] = 20*time.Second, 2*time.Minute
	}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	for request, limit := range limits {
		started := time.Now()
		file, err := send(n, user, request).(*net.UnixConn).File()
		simtest.Check(t, err)
		watchers.Go(func() {
			defer func() { _ = file.Close() }()
			closed := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLRDHUP}}
			for closed[0].Revents == 0 && time.Since(started) < limit+time.Minute {
				_, _ = unix.Poll(closed, 1000)
			}
			if took := time.Since(started); closed[0].Revents == 0 || took < limit {
				t.Errorf("%q was open for %v, with a limit of %v", request, took, limit)
			}
		})
	}
}
