package daemon

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const bareSocketVariable = "GPUD_TEST_BARE_SOCKET"

// serveBare is the peer of BenchmarkListRate: a process that sends its input to every caller.
func serveBare(socket string) {
	body, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	length := strconv.Itoa(len(body))
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(body)
	})))
}

// rate returns the answers a second that 64 clients get. They do little themselves, so that the server sets the pace.
func rate(b *testing.B, socket string) float64 {
	const span = 200 * time.Millisecond
	var answers atomic.Int64
	var clients sync.WaitGroup
	get, started := []byte(request("GET", "/v1/gpus", "")), time.Now()
	for range 64 {
		clients.Go(func() {
			conn, err := net.Dial("unix", socket)
			for buffer := make([]byte, 64<<10); err == nil && time.Since(started) < span; answers.Add(1) {
				_, err = conn.Write(get)
				for n := 0; err == nil && !bytes.HasSuffix(buffer[:n], []byte("]}\n")); {
					n, err = conn.Read(buffer)
				}
			}
			if err != nil {
				b.Error(err)
				return
			}
			_ = conn.Close()
		})
	}
	clients.Wait()
	return float64(answers.Load()) / time.Since(started).Seconds()
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func atRest(b *testing.B) *simtest.Node {
	n := newNode(b, "gpus 8")
	n.Write("gpud.toml", "")
	n.StartDaemon()
	n.AwaitState(api.DaemonWatching)
	return n
}

func BenchmarkListRate(b *testing.B) {
	n := atRest(b)
	_, body := exchange(n, request("GET", "/v1/gpus", ""))
	bare := exec.CommandContext(b.Context(), os.Args[0])
	bare.Env, bare.Stdin = []string{bareSocketVariable + "=" + n.Path("bare")}, bytes.NewBufferString(body)
	n.Background(bare)
	simtest.Eventually(n.T, "the bare server listens", func() bool { _, err := os.Stat(n.Path("bare")); return err == nil })

	// In turns, so that a slow spell of the machine falls on both.
	var rates, ratios []float64
	for b.Loop() {
		own := rate(b, n.Socket())
		rates, ratios = append(rates, own), append(ratios, own/rate(b, n.Path("bare")))
	}
	b.ReportMetric(median(rates), "answers/s")
	b.ReportMetric(median(ratios), "x-bare")
}

func BenchmarkReadsWithOneGPUHung(b *testing.B) {
	n := atRest(b)
	n.SetScenario("gpus 8", "call nvmlDeviceGetTemperature gpu=1 hang")
	n.AwaitSample(1, "ages", func(s api.Sample) bool { return s.AgeSeconds > 5 })
	for _, path := range []string{"/healthz", "/v1/gpus", "/v1/gpus/1", "/v1/samples"} {
		b.Run(path[1:], func(b *testing.B) {
			var times []float64
			for b.Loop() {
				started := time.Now()
				response, _ := exchange(n, request("GET", path, ""))
				simtest.Equal(b, "status", response.StatusCode, http.StatusOK)
				times = append(times, float64(time.Since(started).Microseconds()))
			}
			b.ReportMetric(median(times), "median-µs")
			b.ReportMetric(slices.Max(times), "max-µs")
		})
	}
}

func BenchmarkStopWithAHungChild(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		n := serving(b, "gpus 1", "call cuLaunchKernel hang")
		begin(n, connect(n), request("POST", "/v1/selftest", ""))
		n.AwaitCall("cuLaunchKernel")
		b.StartTimer()
		n.StopDaemon(syscall.SIGTERM)
	}
}
