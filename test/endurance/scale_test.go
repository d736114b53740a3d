package endurance

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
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
		measure func(*simtest.Node) cost
	}{
		{"list", commandCost("list")}, {"status", commandCost("status")}, {"select", commandCost("select", "--count", "4")},
		{"quick", commandCost("selftest", "--level", "quick")}, {"selftest", commandCost("selftest", "--timeout", "20m", "--only", checksOnOneGPU())},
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

func sized(b *testing.B, gpus int) *simtest.Node {
	n := newNode(b, describe(gpus)...)
	for i := range gpus {
		n.Plug(fmt.Sprintf("%04x:%02x:00.0", i/12, 0x1b+0x10*(i%12)), "0x030200")
	}
	return n
}

func describe(gpus int) []string {
	return []string{fmt.Sprint("gpus ", gpus), "gpu * sms=2 memory=16M nvlinks=1,1,1,1"}
}

// commandCost counts the children too, even those that the command does not wait for.
func commandCost(args ...string) func(*simtest.Node) cost {
	return func(n *simtest.Node) (c cost) {
		simtest.Check(n.T, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
		cmd := n.Command(args...)
		simtest.Check(n.T, cmd.Start())
		for ; ; time.Sleep(time.Millisecond) {
			c.kib = max(c.kib, residentKiB(append(childrenOf(os.Getpid()), childrenOf(cmd.Process.Pid)...)...))
			var status syscall.WaitStatus
			var usage syscall.Rusage
			pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
			if err != nil {
				return c
			}
			c.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
			if pid == cmd.Process.Pid {
				simtest.Equal(n.T, "the exit status", status.ExitStatus(), 0)
			}
		}
	}
}

// pollCost leaves out the time of the sensor, which is mostly the simulator's.
func pollCost(n *simtest.Node) cost {
	const count = 20
	counts := stageMetered(n, n.Read("scenario"))
	n.Serve()
	defer n.StopDaemon(syscall.SIGTERM)
	n.AwaitPolls(3)
	daemon, first := n.Daemon.Process.Pid, counts.polls.Load()
	before := cpuTime(daemon)
	simtest.Eventually(n.T, "the polls are over", func() bool { return counts.polls.Load() >= first+count })
	return cost{(cpuTime(daemon) - before) / count, residentKiB(append(childrenOf(daemon), daemon)...)}
}

func scrapeCost(n *simtest.Node) (c cost) {
	const count = 50
	n.Serve("--poll-interval", "1h")
	defer n.StopDaemon(syscall.SIGTERM)
	scraper, daemon := simtest.HTTPClient(n.Dial), n.Daemon.Process.Pid
	before := cpuTime(daemon)
	for range count {
		status, _ := simtest.Ask(scraper, "GET", "/metrics", "")
		simtest.Equal(n.T, "the status", status, http.StatusOK)
		c.kib = max(c.kib, residentKiB(daemon))
	}
	c.cpu = (cpuTime(daemon) - before) / count
	return c
}

// checksOnOneGPU leaves out those among GPUs, whose pairs the simulator runs in turn.
func checksOnOneGPU() string {
	var names []string
	for _, c := range checks.All {
		if checks.Reaches(api.Standard, c.Level) && !c.NeedsSeveralGPUs() {
			names = append(names, c.Name)
		}
	}
	return strings.Join(names, ",")
}
