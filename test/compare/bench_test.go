package compare_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	for _, gpus := range []int{10_000, 30_000, 100_000} {
		b.Run(fmt.Sprint(gpus), func(b *testing.B) {
			n := simtest.NewNode(b)
			path := filepath.Join(n.Dir, "fleet.json")
			b.SetBytes(writeFleet(b, path, gpus/8))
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
			each := b.Elapsed().Seconds() / float64(b.N)
			b.ReportMetric(each*1e6/float64(gpus), "µs/GPU")
			b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
			b.ReportMetric(float64(state.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
			b.ReportMetric(each/timeDecoding(b, path).Seconds(), "×decoding")
		})
	}
}

func writeFleet(b *testing.B, path string, nodes int) (size int64) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	sms := make([]int, 132)
	for i := range sms {
		sms[i] = i
	}
	for i := range nodes {
		r := newFleet(b, 1, 8)[0]
		number(&r, i)
		for j := range r.GPUs {
			r.GPUs[j].SMs = sms
			scaleWrites(&r.GPUs[j], 1-float64((8*i+j)%997)/1e5)
		}
		if i%125 == 0 {
			scaleWrites(&r.GPUs[0], 0.8)
		}
		written, err := file.WriteString(printed(r))
		if err != nil {
			b.Fatal(err)
		}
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
	started := time.Now()
	for decoder := json.NewDecoder(bufio.NewReader(file)); err == nil; {
		err = decoder.Decode(new(api.Report))
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
	return time.Since(started)
}
