package endurance

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gpud/gpud/internal/simtest"
)

func inProc(pid int, pattern string) []string {
	paths, _ := filepath.Glob(fmt.Sprint("/proc/", pid, "/", pattern))
	return paths
}

// numbersIn returns none for a process that has just ended.
func numbersIn(path string) (numbers []int) {
	text, _ := os.ReadFile(path)
	for field := range strings.FieldsSeq(string(text)) {
		number, _ := strconv.Atoi(field)
		numbers = append(numbers, number)
	}
	return numbers
}

// childrenOf includes zombies.
func childrenOf(pid int) (children []int) {
	for _, path := range inProc(pid, "task/*/children") {
		children = append(children, numbersIn(path)...)
	}
	return children
}

func residentKiB(pids ...int) (sum int) {
	for _, pid := range pids {
		if pages := numbersIn(fmt.Sprint("/proc/", pid, "/statm")); pages != nil {
			sum += pages[1] * os.Getpagesize() >> 10
		}
	}
	return sum
}

func cpuTime(pids ...int) (sum time.Duration) {
	for _, pid := range pids {
		for _, path := range inProc(pid, "task/*/schedstat") {
			if times := numbersIn(path); times != nil {
				sum += time.Duration(times[0])
			}
		}
	}
	return sum
}

func killSensors(n *simtest.Node) {
	for _, pid := range childrenOf(n.Daemon.Process.Pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
	}
}

// A meter counts the simulator's log of calls as it passes through a pipe.
type meter struct {
	polls, calls atomic.Int64
}

func stageMetered(n *simtest.Node, scenario ...string) *meter {
	simtest.Check(n.T, syscall.Mkfifo(n.Path("calls"), 0o600))
	pipe, err := os.OpenFile(n.Path("calls"), os.O_RDWR, 0)
	simtest.Check(n.T, err)
	n.T.Cleanup(func() { _ = pipe.Close() })
	n.BaseScenario = []string{"node log=" + n.Path("calls")}
	n.SetScenario(scenario...)
	counts := &meter{}
	go func() {
		for lines := bufio.NewReaderSize(pipe, 1<<16); ; {
			if lines.Buffered() == 0 {
				time.Sleep(2 * time.Millisecond) // waking for each line would cost more than the calls do
			}
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			counts.calls.Add(1)
			if strings.HasPrefix(line, "nvmlDeviceGetCount") {
				counts.polls.Add(1)
			}
		}
	}()
	return counts
}

var readRoutes = []string{"/metrics", "/healthz", "/v1/gpus", "/v1/gpus/0", "/v1/samples", "/v1/health", "/v1/events"}
