package endurance

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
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

func (m *machine) killSensors() {
	for _, pid := range childrenOf(m.daemon.Process.Pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
	}
}

// A meter counts the simulator's log of calls as it passes through a pipe.
type meter struct {
	polls, calls atomic.Int64
}

func (m *machine) stageMetered(scenario ...string) *meter {
	simtest.Check(m.t, syscall.Mkfifo(m.Path("calls"), 0o600))
	pipe, err := os.OpenFile(m.Path("calls"), os.O_RDWR, 0)
	simtest.Check(m.t, err)
	m.t.Cleanup(func() { _ = pipe.Close() })
	m.SetScenario(scenario...)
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
			if counts.calls.Add(1); strings.HasPrefix(line, "nvmlDeviceGetCount") {
				counts.polls.Add(1)
			}
		}
	}()
	return counts
}

func httpClient(dial func() (net.Conn, error)) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}}
}

func (m *machine) dial() (net.Conn, error) {
	return net.Dial("unix", m.Path("gpud.sock"))
}

// ask gives the status 0, and the error's text, if there is no whole answer.
func ask(c *http.Client, method, path, body string) (status int, answer string) {
	request, _ := http.NewRequest(method, "http://gpud"+path, strings.NewReader(body))
	response, err := c.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(data)
}

var readRoutes = []string{"/metrics", "/healthz", "/v1/gpus", "/v1/gpus/0", "/v1/samples", "/v1/health", "/v1/events"}
