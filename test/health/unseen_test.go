package health

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAContainerMissesItsOwnCard(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 3")
	n.Write("host/.dockerenv", "")
	for gpu := range 4 {
		n.Plug(simtest.Slot(gpu)+".0", "0x030200")
	}
	n.Serve()
	n.StopDaemon(syscall.SIGTERM)
	n.SetScenario("gpus 2") // a new container, which was given fewer
	n.Serve()
	simtest.Equal(t, "findings", simtest.Findings(n.AwaitPolls(1)), "")

	n.SetScenario("gpus 1")
	n.AwaitHealth("the card is missing", func(h api.Health) bool {
		return len(h.GPUs) == 1 && h.Verdict == api.Unhealthy && slices.ContainsFunc(h.Findings, func(f api.Finding) bool {
			return f.Code == "gpu_missing" || slices.Contains(f.Related, "gpu_missing")
		})
	})
	n.StopDaemon(syscall.SIGTERM)
	n.Serve()
	simtest.Equal(t, "after a restart", n.AwaitPolls(1).Verdict, api.Unhealthy)
	n.SetScenario("gpus 2")
	n.AwaitHealth("the card is back", func(h api.Health) bool {
		return len(h.GPUs) == 2 && !strings.Contains(simtest.Findings(h), "gpu_missing")
	})
}

func TestAFailingWaitForXidsIsListedAndRetried(t *testing.T) {
	t.Parallel()
	isListed := func(h api.Health) bool {
		return strings.Contains(strings.Join(h.NotWatched, "\n"), "NVML's Xid events on gpu 0")
	}
	n := simtest.Booted(t, "gpus 1", "call nvmlEventSetWait_v2 return=999")
	n.SetLimits("retry=10ms")
	n.Serve()
	n.AwaitHealth("the wait is listed", isListed)
	simtest.Eventually(t, "a new sensor tries", func() bool { return len(n.Calls("nvmlEventSetCreate")) > 1 })
	n.AwaitHealth("the wait is listed again", isListed)
	n.SetScenario("gpus 1")
	n.AwaitHealth("the wait works", func(h api.Health) bool { return !isListed(h) })
	n.AwaitFresh(0)
	n.SetScenario("gpus 1", "gpu 0 xids=48")
	n.AwaitFindings(api.Unhealthy, "0:xid_48")
}

func TestMemoryOfAProcessThatIsGone(t *testing.T) {
	t.Parallel()
	const scenario = "gpus 1\ngpu 0 processes=5000000:8M used=8M" // over the kernel's highest id
	n := simtest.Booted(t, scenario)
	n.Expect(0, "healthy", "status", "--strict") // the host's processes are hidden
	n.Write("host/proc/1/comm", "init")
	n.Write("host/proc/5000000/comm", "trainer")
	n.Expect(0, "healthy", "status", "--strict")

	n = simtest.Booted(t, scenario)
	n.Write("host/proc/1/comm", "init")
	h := simtest.RunJSON[api.Health](n, 0, "status")
	simtest.Equal(t, "status", string(h.Verdict)+" "+simtest.Findings(h), "degraded 0:owner_gone")
	n.Expect(3, "pid 5000000 (which no longer exists). Waiting may not free it", cheapTest...)
	n.Serve()
	n.AwaitFindings(api.Degraded, "0:owner_gone")
	n.SetScenario("gpus 1")
	n.AwaitFindings(api.Healthy, "")
}

func TestASlowdownIsConfirmedWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 3", "gpu * sms=1", "gpu 0 clock_reasons=0x88", "gpu 1 clock_reasons=0x48", "gpu 2 clock_reasons=0x8")
	n.SetLimits("retry=10ms")
	h := simtest.RunJSON[api.Health](n, 0, "status")
	simtest.Equal(t, "status", string(h.Verdict)+" "+simtest.Findings(h), "degraded 0:power_brake 1:overheating 2:hardware_slowdown")
	simtest.Equal(t, "selftest", simtest.RunJSON[api.Report](n, 0, "selftest", "--only", "kldiv", "--gpu", "0").Verdict, api.Degraded)

	// The call after the first reading of the mask holds the first sample until the brake is off.
	n = simtest.Booted(t, "gpus 1", "gpu 0 clock_reasons=0x88", "call nvmlDeviceGetPcieReplayCounter wait")
	n.SetLimits("retry=10ms")
	status := n.Job("status", "--strict", "--json")
	n.AwaitCall("nvmlDeviceGetPcieReplayCounter")
	n.SetScenario("gpus 1")
	status.Exits(0, "brief_slowdown")
}

func TestARunDoesNotWaitForACardThatIsKnownToHang(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	sensor := n.AwaitCall("nvmlEventSetCreate")
	n.SetScenario("gpus 2", "call nvmlDevice* gpu=1 hang")
	n.AwaitCall("hang gpu=1")
	simtest.Check(t, simtest.FastForward(sensor, time.Minute))
	n.AwaitFindings(api.Unhealthy, "1:gpu_hung")

	started := time.Now()
	n.Expect(0, "", "run", "--gpu", "0", "--", "true")
	if took := time.Since(started); took >= 20*time.Second {
		t.Errorf("the run took %v, as long as a hang does", took)
	}
	simtest.Holds(t, n.Run("run", "--gpu", "1", "--", "true").Stderr, "gpu 1")
}
