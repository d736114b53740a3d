package daemon

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/simtest"
)

func TestSelftestStreamsChecksAndNamesTheFaultyGPU(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 2", "gpu 1 faulty_sms=2")
	checks := map[int]api.Status{}
	report, err := n.Client().Selftest(t.Context(), api.SelftestRequest{Only: []string{"sm"}, Seed: api.Some[uint64](7)},
		func(p api.SelftestProgress) { checks[p.GPU.Index] = p.Check.Status })
	simtest.Check(t, err)
	simtest.Equal(t, "progress", [2]api.Status{checks[0], checks[1]}, [2]api.Status{api.Pass, api.Fail})
	simtest.Equal(t, "verdict", report.Verdict, api.Unhealthy)
	simtest.Equal(t, "seed", report.Seed, 7)
}

func TestSelftestsTakeTurnsAndEndWhenTheirCallerLeaves(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1", "call cuLaunchKernel hang")
	first, leave := context.WithCancel(t.Context())
	defer leave()
	go func() { _, _ = n.Client().Selftest(first, api.SelftestRequest{}, nil) }()
	child := n.AwaitCall("cuLaunchKernel")
	n.SetScenario("gpus 1")

	waited := false
	report, err := n.Client().Selftest(t.Context(), api.SelftestRequest{Only: []string{"reduce"}}, func(p api.SelftestProgress) {
		if p.Waiting {
			waited = true
			leave()
		} else if isAlive(child) {
			t.Error("two tests ran at once")
		}
	})
	simtest.Check(t, err)
	simtest.Equal(t, "waited", waited, true)
	simtest.Equal(t, "verdict", report.Verdict, api.Healthy)
}

func TestBadRequestsGetAJSONError(t *testing.T) {
	t.Parallel()
	n := serving(t)
	for _, c := range []struct {
		request string
		status  int
		words   string
	}{
		{request("GET", "/v2/gpus", ""), 404, "no route"},
		{request("GET", "/v1/gpus/9", ""), 404, "names no GPU"},
		{request("GET", "/v1/pause", ""), 405, "Use POST"},
		{request("GET", "/v1/gpus?"+strings.Repeat("x", 70<<10), ""), 431, "over 64 KiB"},
		{request("POST", "/v1/pause", `{"for":"10m"}`), 400, "unknown field"},
		{request("POST", "/v1/pause?for=10m", ""), 400, "as the body"},
		{request("POST", "/v1/pause", `{"duration_seconds":-1}`), 400, "duration_seconds"},
		{request("POST", "/v1/pause", `{}{}`), 400, "more follows"},
		{request("POST", "/v1/selftest", `{"level":"hard"}`), 400, "no level"},
		{request("POST", "/v1/selftest", `{"gpus":["9"]}`), 400, "names no GPU"},
		{request("POST", "/v1/selftest", strings.Repeat(" ", 1<<20+1)), 413, "over 1 MiB"},
	} {
		response, body := exchange(n, c.request)
		if response.StatusCode != c.status || !strings.HasPrefix(body, `{"error":{"code"`) || !strings.Contains(body, c.words) {
			t.Errorf("%.50q gave %s %s", c.request, response.Status, body)
		}
	}
	n.AwaitState(api.DaemonWatching)
}

func TestConnectionsAreLimited(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1")
	n.Client().Close()
	var held []net.Conn
	for range 530 {
		conn := connect(n)
		if begin(n, conn, request("GET", "/healthz", "")).StatusCode == http.StatusOK {
			held = append(held, conn)
		}
	}
	simtest.Equal(t, "connections", len(held), 512)
	_, err := n.Client().GPUs(t.Context())
	simtest.Equal(t, "one more", errcode.Of(err), api.ReasonOverLimit)
	n.Expect(0, "without the daemon", "query")
	simtest.Check(t, held[0].Close())
	n.AwaitFresh(0)
}

func TestStreamsAreLimitedAndASlowReaderStallsNobody(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1", "call cuLaunchKernel hang")
	slowReader := connect(n)
	go func() { _, _ = io.WriteString(slowReader, strings.Repeat(request("GET", "/v1/samples", ""), 1000)) }()
	for range 64 {
		simtest.Equal(t, "stream", begin(n, connect(n), request("POST", "/v1/selftest", "")).StatusCode, http.StatusOK)
	}
	_, err := n.Client().Selftest(t.Context(), api.SelftestRequest{}, nil)
	simtest.Equal(t, "one more", errcode.Of(err), api.ReasonOverLimit)
	n.AwaitFresh(0)
}

func TestOnlyAdminsMayPost(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	asReader, asAdmin := n.AnotherUser(7), n.AnotherUser(7, 4242)
	n.Write("gpud.toml", "admin_group = 4242")
	n.StartDaemon()
	n.AwaitState(api.DaemonWatching)
	simtest.Holds(t, asReader("query"), "Simulated")
	simtest.Holds(t, asReader("pause"), "may only read")
	simtest.Holds(t, asAdmin("pause"), "Paused")
}

func TestStartingIsCareful(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	n.Write("gpud.sock", "precious")
	n.Expect(2, "is not a socket", "serve")
	kept, _ := os.ReadFile(n.Socket())
	simtest.Equal(t, "the file", string(kept), "precious")
	simtest.Check(t, os.Remove(n.Socket()))

	n.StartDaemon()
	n.AwaitState(api.DaemonWatching)
	n.Expect(2, "already running", "serve")
	simtest.Check(t, n.Daemon.Process.Kill())
	_ = n.Daemon.Wait()
	n.Expect(0, "Simulated", "list")
	n.StartDaemon()
	simtest.Equal(t, "pid", n.AwaitState(api.DaemonWatching).PID, n.Daemon.Process.Pid)
}

func TestSilentDaemonIsPassedOver(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1")
	simtest.Freeze(t, n.Daemon.Process)
	n.Expect(0, "without the daemon", "query")
	simtest.Check(t, n.Daemon.Process.Kill())
}
