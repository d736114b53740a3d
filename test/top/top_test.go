package top

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const (
	down, end, tab, enter = "\x1b[B", "\x1b[F", "\t", "\r"
	often                 = "--interval=200ms"
)

var colors = regexp.MustCompile("\x1b\\[([0-9]+;)*[39][0-7](;[0-9]+)*m")

func TestEightGPUsAndTheirUsers(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 8", "gpu 2 utilization=97 tensor_activity=64 power=288 temperature=77 clock_reasons=4 processes=4101:8M", "gpu 3 processes=4102:1M")
	n.StageProcess(simtest.Process{PID: 4101, Name: "trainer", UID: 1001, User: "alice", Age: 3 * time.Hour, SlurmJob: "4242"})
	n.StageProcess(simtest.Process{PID: 4102, Name: "\x1b]0;owned\a\x1b[2J"})
	term := start(t, n, 80, 24, often)
	screen := term.await(`^healthy: 8 GPUs`, "no daemon", `^  2 healthy +97% +▇+ +64% +▅+ .* 288/300W +77C +\d+ power_cap`, `^  7 healthy +0%`,
		`2 4101 alice +C +8 MiB +3 h trainer +job 4242`, `3 4102 .* \\x1b\]0;owned\\a`, "^q quit")
	if strings.Contains(screen, " of 8") {
		t.Errorf("it scrolls:\n%s", screen)
	}

	// It makes no card look busy, and holds no context.
	n.Expect(0, "GPU-", "select", "--gpu", "0")
	if calls := append(n.Calls("cuCtxCreate"), n.Calls("cuDevicePrimaryCtxRetain")...); calls != nil {
		t.Errorf("it called %q", calls)
	}

	job := n.Job("run", "--gpu", "6", "--", "sh", "-c", "echo started; cat")
	job.FirstLine()
	n.Printk(simtest.Xid(5, 48))
	term.await(`^unhealthy: 1 of 8`, `^  5 unhealthy`, `^critical +gpu 5: Xid 48`, `^lease +sh .* gpu 6`)

	term.resize(150, 45)
	term.press(down + down)
	term.await(`^> 2  healthy`, `── gpu 2 `, `^Utilization +97%`, `^GPU .{125,}THROTTLING`)
	term.resize(60, 12)
	term.await(`\A(.*\n){11}q quit`, `^> 2 healthy`, "!Utilization")
	term.resize(80, 24)
	term.press(enter)
	term.await(`^Utilization +97%`, "trainer", "!4102", "!Xid 48")

	term.press("q")
	if written := term.exits(0); !colors.MatchString(written) || strings.Contains(written, "\x1b]0;") {
		t.Errorf("it wrote %q", written)
	}
}

func TestSixtyFourGPUsScrollWithoutColor(t *testing.T) {
	t.Parallel()
	var processes []string
	for pid := 5000; pid < 5030; pid++ {
		processes = append(processes, fmt.Sprint(pid, ":1K"))
	}
	n := simtest.Booted(t, "gpus 64", "gpu 0 processes="+strings.Join(processes, ","))
	term := start(t, n.With("NO_COLOR=yes"), 80, 24)
	term.await(`^> 0 healthy`, `GPUs 1-\d+ of 64`, `5000`, `!5029`)
	term.press(end)
	term.await(`^>63 healthy`, `GPUs \d+-64 of 64`, `!^  0 healthy`)
	term.press(tab + end)
	term.await(`5029`, `-30 of 30`)
	simtest.Check(t, term.cmd.Process.Signal(syscall.SIGTERM))
	if written := term.exits(0); colors.MatchString(written) {
		t.Errorf("it wrote %q", written)
	}
}

// hasSensor reports whether one of the process's children is reading the GPUs.
func hasSensor(pid int) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for child := range strings.FieldsSeq(string(children)) {
			if command, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.HasSuffix(string(command), "sensor\x00") {
				return true
			}
		}
	}
	return false
}

func TestItFollowsTheDaemonAndAPause(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	term := start(t, n, 80, 24, often)
	shows := func(source string, utilization int, isReading bool) {
		t.Helper()
		n.SetScenario("gpus 1", fmt.Sprint("gpu 0 utilization=", utilization))
		term.await(source, fmt.Sprint(`^> 0 healthy +`, utilization, "%"))
		simtest.Eventually(t, fmt.Sprint("it has a sensor: ", isReading), func() bool { return hasSensor(term.cmd.Process.Pid) == isReading })
	}
	pauses := func() {
		t.Helper()
		n.Expect(0, "", "pause")
		term.await("^unknown: gpud is paused", "!healthy")
		simtest.Equal(t, "a sensor in the pause", hasSensor(term.cmd.Process.Pid), false)
		n.Expect(0, "", "resume")
	}
	shows("no daemon", 11, true)
	pauses()
	shows("no daemon", 12, true)

	n.Serve()
	shows("daemon, every 100ms", 13, false)
	pauses()
	shows("daemon, every 100ms", 14, false)

	simtest.Freeze(t, n.Daemon.Process)
	term.await("^unknown: the daemon did not answer")
	shows("daemon stuck", 15, true)
	simtest.Check(t, n.Daemon.Process.Signal(syscall.SIGCONT))
	shows("daemon, every 100ms", 16, false)

	n.StopDaemon(syscall.SIGTERM)
	shows("no daemon", 17, true)
	term.press("\x03")
	term.exits(0)
}

func TestItGoesOnWhenACardHangs(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 3")
	n.FastForwardHangs()
	term := start(t, n, 80, 24, often)
	term.await(`^  1 healthy`)
	const hang = "call nvmlDeviceGetUtilizationRates gpu=1 hang"
	n.SetScenario("gpus 3", hang)
	term.await(`^  1 unhealthy [^%]*$`, `^critical +gpu 1:`)
	n.SetScenario("gpus 3", hang, "gpu 2 utilization=55")
	term.await(`^  1 unhealthy`, `^  2 healthy +55%`)
	n.Expect(1, "  1  unhealthy", "top")
	term.press("q")
	term.exits(0)
}

type screenJSON struct {
	api.Health
	Samples []api.Sample `json:"samples"`
}

func TestOnce(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu 0 utilization=50", "gpu 1 utilization=97 tensor_activity=64 processes=4101:8M")
	n.StageProcess(simtest.Process{PID: 4101, Name: "a\x1b[2Jb", UID: 1001, User: "alice"})
	n.Printk(simtest.Xid(0, 48))
	for _, source := range []string{"no daemon", "daemon, every"} {
		piped := n.Expect(1, source, "top")
		simtest.Holds(t, piped, "unhealthy: 1 of 2 GPUs", "  1  healthy     97%     64%", "is using gpu 0.", "alice", `a\x1b[2Jb`, "gpu 0: Xid 48")
		if onTerminal := start(t, n, 40, 5, "--once").exits(1); strings.Contains(piped+onTerminal, "\x1b") || !strings.Contains(onTerminal, "THROTTLING") {
			t.Errorf("it printed %q, and on a terminal %q", piped, onTerminal)
		}
		one := simtest.RunJSON[screenJSON](n, 0, "top", "--gpu", "1")
		if len(one.GPUs) != 1 || len(one.Samples) != 1 || one.Samples[0].UtilizationPercent != api.Some(97) || one.Verdict != api.Healthy {
			t.Errorf("got %+v", one)
		}
		if n.Daemon == nil {
			n.Serve()
			n.AwaitPolls(1)
			n.AwaitFindings(api.Unhealthy, "0:xid_48")
		}
	}
	n.Expect(2, "--interval", "top", "--interval", "1ms")
	simtest.Holds(t, start(t, n, 80, 24, "--gpu", "7").exits(2), "names no GPU")
}

func TestASlowdownThatLastsHasTheVerdictOfStatus(t *testing.T) {
	t.Parallel()
	var got []string
	for _, command := range []string{"status", "top"} {
		n := simtest.Booted(t, "gpus 1", "gpu 0 clock_reasons=0x88")
		n.SetLimits("retry=50ms")
		var h api.Health
		simtest.Check(t, json.Unmarshal([]byte(n.Run(command, "--json").Stdout), &h))
		got = append(got, fmt.Sprint(h.Verdict, " ", simtest.Findings(h)))
	}
	simtest.Holds(t, got[0], "power_brake")
	simtest.Equal(t, "top", got[1], got[0])
}
