package health

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var cheapTest = []string{"selftest", "--only", "kldiv"}

func TestThePageCacheIsNoJob(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 sms=1 c2c memory=2G used=1500M")
	n.Expect(0, "healthy", cheapTest...)
	n.Expect(0, "", "run", "--gpu", "0", "--", "true")
	n.Serve()
	simtest.Equal(t, "findings", simtest.Findings(n.AwaitPolls(11)), "")
	n.SetScenario("gpus 1", "gpu 0 c2c memory=2G used=300M processes=7:1M")
	n.Expect(3, "in use by pid 7", cheapTest...)
}

func TestAnMPSServerAloneIsNoJob(t *testing.T) {
	t.Parallel()
	const server = "gpu 0 sms=1 processes=7:30M used=30M"
	n := simtest.Booted(t, "gpus 1", server)
	n.Write("host/proc/7/comm", "nvidia-cuda-mps\n")
	n.Expect(0, "", "run", "--gpu", "0", "--", "true")

	n.SetScenario("gpus 1", server, "call cuLaunchKernel wait")
	test := n.With("CUDA_MPS_PIPE_DIRECTORY=" + n.Dir).Job(cheapTest...)
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", n.AwaitCall("cuLaunchKernel")))
	n.SetScenario("gpus 1", server)
	simtest.Check(t, err)
	pipes := slices.DeleteFunc(strings.Split(string(environment), "\x00"), func(v string) bool { return !strings.HasPrefix(v, "CUDA_MPS_PIPE") })
	simtest.Equal(t, "the child's pipes", strings.Join(pipes, " "), "CUDA_MPS_PIPE_DIRECTORY=/dev/null")
	test.Exits(0, "healthy")

	n.SetScenario("gpus 1", server+" compute_mode=3")
	n.Expect(0, "", "run", "--gpu", "0", "--", "true")
	n.Expect(3, "the MPS server has its only context", cheapTest...)
	n.SetScenario("gpus 1", server+" mps_processes=8:1M")
	n.Expect(3, "in use by pid 8", cheapTest...)
}

func TestAFabricThatIsNotUpMustLastOrStopCUDA(t *testing.T) {
	t.Parallel()
	const registering = "gpus 1\ngpu 0 sms=1 fabric_state=2"
	n := simtest.Booted(t, registering)
	n.Expect(0, "healthy", "status", "--strict")
	n.Expect(0, "healthy", cheapTest...)
	n.Expect(0, "", "run", "--gpu", "0", "--", "true")
	n.SetScenario(registering, "call cuInit return=802")
	simtest.Holds(t, n.Run("run", "--gpu", "0", "--", "true").Stderr, "fabric")

	n = simtest.Booted(t, "gpus 1", "gpu 0 fabric_state=3")
	n.Serve()
	n.SetScenario(registering)
	f := n.AwaitFindings(api.Unhealthy, "node:fabric_not_ready").Findings[0]
	if lasted := f.LastSeen.Value.Sub(f.FirstSeen.Value); lasted < time.Second {
		t.Errorf("raised after %v, which is under 10 polls", lasted)
	}
}

func TestAPassingRecoveryActionWarnsUntilItLasts(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2", "gpu 0 recovery_action=3", "gpu 1 recovery_action=5")
	h := simtest.RunJSON[api.Health](n, 0, "status")
	simtest.Equal(t, "at first", string(h.Verdict)+" "+simtest.Findings(h), "degraded 0:recovery_action 1:recovery_action")
	n.Serve()
	n.AwaitHealth("both have lasted", func(h api.Health) bool {
		return h.GPUs[0].Verdict == api.Unhealthy && h.GPUs[1].Verdict == api.Unhealthy
	})
	n.SetScenario("gpus 2")
	n.AwaitFindings(api.Healthy, "")
}

// slowToStart returns a node of eight cards whose driver is held as it starts.
func slowToStart(t *testing.T) *simtest.Node {
	n := simtest.Booted(t, "gpus 8", "call nvmlInit_v2 wait")
	for gpu := range 8 {
		n.Plug(simtest.Slot(gpu)+".0", "0x030200")
	}
	return n
}

func TestEightCardsMayTakeAMinuteToStart(t *testing.T) {
	t.Parallel()
	n := slowToStart(t)
	query := n.Job("list")
	simtest.Check(t, simtest.FastForward(n.AwaitCall("nvmlInit_v2"), time.Minute))
	n.SetScenario("gpus 8")
	query.Exits(0)

	n = slowToStart(t)
	query = n.Job("report", "--output", n.Path("report.html"))
	simtest.Eventually(t, "it reads the cards", func() bool { return len(n.Calls("nvmlInit_v2")) >= 2 })
	for _, call := range n.Calls("nvmlInit_v2") {
		_, id, _ := strings.Cut(call, "pid=")
		pid, err := strconv.Atoi(id)
		simtest.Check(t, cmp.Or(err, simtest.FastForward(pid, time.Minute)))
	}
	n.SetScenario("gpus 8")
	query.Exits(0)

	n = slowToStart(t)
	query = n.Job("query", "--timeout", "30s")
	simtest.Check(t, simtest.FastForward(n.AwaitCall("nvmlInit_v2"), time.Minute))
	query.Exits(3, "nvidia-persistenced")
}

func TestTheDaemonGivesTheDriverLongerAtEachTry(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "call nvmlInit_v2 wait")
	n.StartDaemon()
	first := n.AwaitCall("nvmlInit_v2")
	n.Write("calls", "")
	simtest.Check(t, simtest.FastForward(first, time.Minute))
	h := n.AwaitHealth("the first try has failed", func(h api.Health) bool { return h.Reason == api.ReasonDriverHung })
	simtest.Holds(t, h.Detail, "nvidia-persistenced")

	second := n.AwaitCall("nvmlInit_v2")
	simtest.Check(t, simtest.FastForward(second, time.Minute))
	n.SetScenario("gpus 1")
	n.AwaitFindings(api.Healthy, "")
	simtest.Equal(t, "the sensor that started", n.AwaitCall("nvmlEventSetCreate"), second)
}

func TestASlowDriverIsStartedOnceForATest(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "gpu 0 sms=1", "call nvmlInit_v2 delay_ms=2000")
	test := n.Job(cheapTest...)
	client := fmt.Sprintf("/proc/%d/cmdline", n.AwaitCall("nvmlInit_v2"))
	isOpen := func() bool {
		command, _ := os.ReadFile(client)
		return len(command) > 0
	}
	n.SetScenario("gpus 1", "gpu 0 sms=1", "call cuLaunchKernel wait")
	n.AwaitCall("cuLaunchKernel")
	wasOpen := isOpen()
	n.SetScenario("gpus 1", "gpu 0 sms=1")
	test.Exits(0, "healthy")
	simtest.Equal(t, "a client during the test", wasOpen, true)
	simtest.Eventually(t, "the client ends", func() bool { return !isOpen() })
}
