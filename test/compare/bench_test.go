package compare_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/simtest"
)

// BenchmarkFleet runs the binary on full reports of eight large GPUs each. Its peer is
// encoding/json, which only decodes the same file.
func BenchmarkFleet(b *testing.B) {
	pattern := largeNode(b)
	for _, gpus := range []int{10_000, 30_000, 100_000} {
		b.Run(fmt.Sprint(gpus), func(b *testing.B) {
			n := simtest.NewNode(b)
			path := filepath.Join(n.Dir, "fleet.json")
			b.SetBytes(writeFleet(b, path, pattern, gpus/8))
			var state *os.ProcessState
			for b.Loop() {
				cmd := n.Command("compare", "--json", path)
				out, err := cmd.Output()
				var r compare.Result
				if err = errors.Join(err, json.Unmarshal(out, &r)); err != nil || r.GPUCount != gpus || len(r.SlowOutliers) != gpus/1000 {
					b.Fatalf("%d GPUs, %d outliers: %v", r.GPUCount, len(r.SlowOutliers), err)
				}
				state = cmd.ProcessState
			}
			// CPU time holds on a machine that has other work.
			each := (state.UserTime() + state.SystemTime()).Seconds()
			b.ReportMetric(each*1e6/float64(gpus), "µs/GPU")
			b.ReportMetric(each, "cpu-s")
			b.ReportMetric(float64(state.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
			if gpus == 10_000 { // it takes most of a minute on the largest
				b.ReportMetric(each/timeDecoding(b, path).Seconds(), "×decoding")
			}
		})
	}
}

// largeNode is today's standard self-test of eight H100s, with their real count of SMs, and ten network ports.
func largeNode(b *testing.B) api.Report {
	machine, err := os.ReadFile("../../sim/machines/h100x8")
	simtest.Check(b, err)
	n := simtest.NewNode(b, string(machine))
	for i := range 10 {
		n.PlugAdapter(simtest.Adapter{Name: fmt.Sprint("mlx5_", i), PCI: fmt.Sprintf("0000:4%d:00.0", i)})
	}
	r := simtest.RunJSON[api.Report](n, 0, "selftest", "--seed", "1", "--timeout", "10m")
	for i := range r.GPUs {
		r.GPUs[i].SMs = make([]int, 132)
		for id := range r.GPUs[i].SMs {
			r.GPUs[i].SMs[id] = id
		}
	}
	return r
}

// writeFleet gives one node in 125 a slow GPU.
func writeFleet(b *testing.B, path string, pattern api.Report, nodes int) (size int64) {
	file, err := os.Create(path)
	simtest.Check(b, err)
	defer func() { _ = file.Close() }()
	var texts [125]string
	for i := range texts {
		r := clone(pattern)
		number(&r, 0)
		for j := range r.GPUs {
			scaleWrites(&r.GPUs[j], 1-float64(8*i+j)/1e5)
		}
		if i == 0 {
			scaleWrites(&r.GPUs[0], 0.8)
		}
		texts[i] = printed(r)
	}
	for i := range nodes {
		text := strings.Replace(texts[i%len(texts)], "node00", fmt.Sprint("node", i), 1)
		written, err := file.WriteString(strings.ReplaceAll(text, "GPU-00000000", fmt.Sprintf("GPU-%08x", i)))
		simtest.Check(b, err)
		size += int64(written)
	}
	return size
}

func timeDecoding(b *testing.B, path string) time.Duration {
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	started := cpuTime(b)
	for decoder := json.NewDecoder(bufio.NewReader(file)); err == nil; {
		err = decoder.Decode(new(api.Report))
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
	return cpuTime(b) - started
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	simtest.Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
