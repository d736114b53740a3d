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

func atRest(b *testing.B) *machine {
	m := newMachine(b, "gpus 8")
	m.Write("gpud.toml", "")
	m.serve()
	m.await(api.DaemonWatching)
	return m
}

func BenchmarkListRate(b *testing.B) {
	m := atRest(b)
	_, body := m.exchange(request("GET", "/v1/gpus", ""))
	bare := exec.CommandContext(b.Context(), os.Args[0])
	bare.Env, bare.Stdin = []string{bareSocketVariable + "=" + m.Path("bare")}, bytes.NewBufferString(body)
	m.Background(bare)
	simtest.Eventually(m.t, "the bare server listens", func() bool { _, err := os.Stat(m.Path("bare")); return err == nil })

	// In turns, so that a slow spell of the machine falls on both.
	var rates, ratios []float64
	for b.Loop() {
		own := rate(b, m.socket)
		rates, ratios = append(rates, own), append(ratios, own/rate(b, m.Path("bare")))
	}
	b.ReportMetric(median(rates), "answers/s")
	b.ReportMetric(median(ratios), "x-bare")
}

func BenchmarkReadsWithOneGPUHung(b *testing.B) {
	m := atRest(b)
	m.stage("gpus 8", "call nvmlDeviceGetTemperature gpu=1 hang")
	m.awaitSample(1, "ages", func(s api.Sample) bool { return s.AgeSeconds > 5 })
	for _, path := range []string{"/healthz", "/v1/gpus", "/v1/gpus/1", "/v1/samples"} {
		b.Run(path[1:], func(b *testing.B) {
			var times []float64
			for b.Loop() {
				started := time.Now()
				response, _ := m.exchange(request("GET", path, ""))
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
		m := serving(b, "gpus 1", "call cuLaunchKernel hang")
		m.begin(m.dial(), request("POST", "/v1/selftest", ""))
		m.awaitCaller("cuLaunchKernel")
		b.StartTimer()
		m.stop()
	}
}
