package driver

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/gpud/gpud/client"
)

// BenchmarkCapabilityQuery asks the daemon that bench/daemon.py has started.
func BenchmarkCapabilityQuery(b *testing.B) {
	if os.Getenv("GPUD_SOCKET") == "" {
		b.Skip("needs a daemon at GPUD_SOCKET")
	}
	daemon := client.New("")
	defer daemon.Close()
	var times []time.Duration
	for b.Loop() {
		started := time.Now()
		if !must(daemon.GPU(b.Context(), "0"))(b).SMArch.Valid {
			b.Fatal("the answer lacks the compute capability")
		}
		times = append(times, time.Since(started))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Nanoseconds()), "median-ns")
}
