package endurance

import (
	"fmt"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/simtest"
)

// A cost is the CPU time of one operation, and the peak of resident memory.
type cost struct {
	cpu time.Duration
	kib int
}

// BenchmarkScale gives costs with 64 GPUs as ratios to those with 8. Growth with the count is 8.
func BenchmarkScale(b *testing.B) {
	for _, c := range []struct {
		name    string
		measure func(*machine) cost
	}{
		{"list", commandCost("list")}, {"status", commandCost("status")}, {"select", commandCost("select", "--count", "4")},
		{"quick", commandCost("selftest", "--level", "quick")}, {"selftest", commandCost("selftest", "--timeout", "20m")},
		{"poll", pollCost}, {"metrics", scrapeCost},
	} {
		b.Run(c.name, func(b *testing.B) {
			var sums [2]cost
			for b.Loop() {
				for i, gpus := range []int{8, 64} {
					one := c.measure(sized(b, gpus))
					sums[i] = cost{sums[i].cpu + one.cpu, sums[i].kib + one.kib}
				}
			}
			few, many := sums[0], sums[1]
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(few.cpu.Seconds()*1e3/float64(b.N), "cpu-ms-at-8")
			b.ReportMetric(float64(many.cpu)/float64(few.cpu), "cpu-ratio")
			b.ReportMetric(float64(few.kib)/1024/float64(b.N), "MiB-at-8")
			b.ReportMetric(float64(many.kib)/float64(few.kib), "memory-ratio")
		})
	}
}

func sized(b *testing.B, gpus int) *machine {
	m := newMachine(b, describe(gpus)...)
	for i := range gpus {
		device := fmt.Sprintf("host/sys/bus/pci/devices/%04x:%02x:00.0/", i/12, 0x1b+0x10*(i%12))
		m.Write(device+"vendor", "0x10de\n")
		m.Write(device+"class", "0x030200\n")
	}
	return m
}

func describe(gpus int) []string {
	return []string{fmt.Sprint("gpus ", gpus), "gpu * sms=2 memory=16M nvlinks=1,1,1,1"}
}

// commandCost counts the children too, even those that the command does not wait for.
func commandCost(args ...string) func(*machine) cost {
	return func(m *machine) (c cost) {
		simtest.Check(m.t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
		cmd := m.Command(args...)
		simtest.Check(m.t, cmd.Start())
		for ; ; time.Sleep(time.Millisecond) {
			c.kib = max(c.kib, residentKiB(append(childrenOf(os.Getpid()), childrenOf(cmd.Process.Pid)...)...))
			var status syscall.WaitStatus
			var usage syscall.Rusage
			pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
			if err != nil {
				return c
			}
			if c.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()); pid == cmd.Process.Pid {
				simtest.Equal(m.t, "the exit status", status.ExitStatus(), 0)
			}
		}
	}
}

// pollCost leaves out the time of the sensor, which is mostly the simulator's.
func pollCost(m *machine) cost {
	const count = 20
	counts := m.stageMetered(m.Read("scenario"))
	m.serve()
	defer m.end(syscall.SIGTERM)
	m.awaitPolls(3)
	daemon, first := m.daemon.Process.Pid, counts.polls.Load()
	before := cpuTime(daemon)
	simtest.Eventually(m.t, "the polls are over", func() bool { return counts.polls.Load() >= first+count })
	return cost{(cpuTime(daemon) - before) / count, residentKiB(append(childrenOf(daemon), daemon)...)}
}

func scrapeCost(m *machine) (c cost) {
	const count = 50
	m.daemon = m.Serve("--poll-interval", "1h")
	defer m.end(syscall.SIGTERM)
	scraper, daemon := httpClient(m.dial), m.daemon.Process.Pid
	before := cpuTime(daemon)
	for range count {
		status, _ := ask(scraper, "GET", "/metrics", "")
		simtest.Equal(m.t, "the status", status, http.StatusOK)
		c.kib = max(c.kib, residentKiB(daemon))
	}
	c.cpu = (cpuTime(daemon) - before) / count
	return c
}
