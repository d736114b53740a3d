package health

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAHungGPUIsAVerdict(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	n.FastForwardHangs()
	n.SetScenario("gpus 2", "call nvmlDeviceGetTemperature* gpu=1 hang")
	h := n.AwaitFindings(api.Unhealthy, "1:gpu_hung")
	simtest.Equal(t, "the other GPU", h.GPUs[0].Verdict, api.Healthy)
}

func TestAFollowerOutlastsTheSocketsTimeLimits(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.SetLimits("transfer=1s")
	n.Serve()
	n.FastForwardHangs()
	follower := n.Command("events", "--follow")
	follower.Stdout = n.AppendTo("followed")
	n.Background(follower)
	n.Printk(simtest.Xid(0, 13))
	simtest.Eventually(t, "it follows", func() bool { return strings.Contains(n.Read("followed"), "Xid 13") })
	time.Sleep(2 * time.Second) // what a whole answer may take
	n.SetScenario("gpus 2", "call nvmlDeviceGetTemperature* gpu=1 hang")
	simtest.Eventually(t, "it still follows", func() bool { return strings.Contains(n.Read("followed"), "does not answer") })
}

func TestASilentDriverIsAVerdict(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"nvmlInit_v2", "nvmlDeviceGetCount_v2 nth=2"} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			n := simtest.Booted(t, "gpus 1", "call "+call+" hang")
			n.SetLimits("silence=50ms")
			n.Start(simtest.Binary(), "serve", "--poll-interval", "20ms")
			n.AwaitCall("hang ")
			// The sensor itself gives up only later, and in other words.
			h := n.AwaitHealth("the driver is hung", func(h api.Health) bool { return h.Reason == api.ReasonDriverHung })
			simtest.Equal(t, "verdict", h.Verdict, api.Unknown)
			simtest.Holds(t, h.Detail, "has not answered")
		})
	}
}

func TestALostGPUIsOneFindingUnderItsOwnName(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t)
	n.Serve()
	uuid := n.Health().GPUs[2].UUID
	n.SetScenario("call nvmlDevice* gpu=2 return=15")
	n.Printk(simtest.Xid(2, 79), simtest.Xid(2, 45), "NVRM: Xid (PCI:"+simtest.Slot(2)+"): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)")
	simtest.Eventually(n.T, "the log is read", func() bool { return timesListed(n, 154) == 1 })
	n.AwaitFindings(api.Unhealthy, "2:gpu_lost")

	n.StopDaemon(syscall.SIGKILL)
	n.Serve()
	h := n.Health()
	simtest.Equal(t, "findings after a restart", simtest.Findings(h), "2:gpu_lost")
	simtest.Equal(t, "uuid", h.GPUs[2].UUID, uuid)
	simtest.Equal(t, "action", h.GPUs[2].Findings[0].Action, api.ActionReboot)
	simtest.Equal(t, "the next GPU", h.GPUs[3].Verdict, api.Healthy)
	n.Expect(1, "Still stands", "ack", "--gpu", "2")
}

func TestFallingOffTheBusWithNoXid(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	n.Printk("NVRM: The NVIDIA GPU " + simtest.Slot(1) + `.0\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\x0aNVRM: fallen off the bus and is not responding to commands.`)
	n.AwaitFindings(api.Unhealthy, "1:gpu_lost")
	simtest.Equal(t, "inferred", n.Events(api.EventXid)[0].Inferred, true)
}

func TestAGPUOnTheBusAloneIsMissingButInAContainer(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 3")
	for gpu := range 3 {
		n.Plug(simtest.Slot(gpu)+".0", "0x030200")
	}
	n.Plug(simtest.Slot(0)+".1", "0x040300")
	n.Plug("0000:c0:00.0", "0x068000")
	n.Plug("0000:d0:00.0", "0x030200")
	simtest.Check(t, os.Symlink("../../drivers/vfio-pci", n.Path("host/sys/bus/pci/devices/0000:d0:00.0/driver")))
	n.Expect(0, "healthy: 3 GPUs", "status")
	n.Expect(1, "found 3 GPUs of the 4 expected", "status", "--expect-gpus", "4")

	n.Plug(simtest.Slot(3)+".0", "0x030200")
	n.Printk("NVRM: GPU "+simtest.Slot(3)+".0: RmInitAdapter failed! (0x24:0x72:1500)", simtest.Xid(3, 79))
	n.Expect(1, simtest.Slot(3), "status")

	n.Write("host/.dockerenv", "")
	n.Expect(0, "belong to other containers", "status")
	n.Serve()
	simtest.Equal(t, "the daemon's verdict", n.Health().Verdict, api.Healthy)
	n.Printk(simtest.Xid(3, 48), simtest.Xid(0, 48))
	n.AwaitFindings(api.Unhealthy, "0:xid_48")
}

func TestAGPUThatLeftTheInventoryIsMissingUntilAcknowledged(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Serve()
	uuid := n.Health().GPUs[1].UUID
	n.StopDaemon(syscall.SIGKILL)
	n.SetScenario("gpus 1")
	n.Boot("second")
	n.Serve()
	simtest.Equal(t, "uuid", n.AwaitFindings(api.Unhealthy, "node:gpu_missing").Findings[0].UUID, uuid)
	n.Expect(1, ":00: a GPU is missing", "status")
	n.Expect(0, "Cleared", "ack", "--gpu", string(uuid), "--note", "sent back")
	simtest.Equal(t, "verdict", n.AwaitPolls(2).Verdict, api.Healthy)
	n.Expect(1, "gpud unhealthy: node: reboot", "status", "--expect-gpus", "2", "--format", "line")
}

func TestAnUpgradeUnderTheDaemonShowsAndClears(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Configure("driver_check_interval = '100ms'")
	n.Serve()
	n.SetScenario("gpus 2", "call nvmlInit_v2 return=18", "call cuInit return=803")
	h := n.AwaitFindings(api.Unhealthy, "node:version_mismatch")
	simtest.Equal(t, "fault", h.Findings[0].Fault, api.FaultDriver)
	simtest.Equal(t, "the sensor, with its old library, still reads a GPU", h.GPUs[0].Verdict, api.Healthy)
	n.SetScenario("gpus 2")
	n.AwaitFindings(api.Healthy, "")
}

func TestAMismatchInTheLogHasTheDriverCheckedAtOnce(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Configure("driver_check_interval = '1h'")
	n.Serve()
	n.SetScenario("gpus 1", "call nvmlInit_v2 return=18")
	n.Printk(`NVRM: API mismatch: the client has the version 550.107.02, but\x0aNVRM: this kernel module has the version 550.90.07.  Please\x0aNVRM: make sure`)
	n.AwaitHealth("the mismatch is proved", func(h api.Health) bool { return h.Reason == api.ReasonVersionMismatch })
}

func TestACheckOfNVMLAloneClearsNoFaultOfCUDA(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "call cuInit return=803")
	n.Configure("driver_check_interval = '1s'")
	n.Serve()
	// The sensor starts NVML once, and so does each check.
	simtest.Eventually(t, "a second check has begun", func() bool { return len(n.Calls("nvmlInit")) >= 3 })
	n.AwaitFindings(api.Unhealthy, "node:version_mismatch")
	simtest.Equal(t, "findings cleared", len(n.Events(api.EventFindingCleared)), 0)
}

func TestOneLookWithNoDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t)
	for scenario, want := range map[string]struct {
		exit     int
		reason   api.Reason
		findings string
	}{
		"call cuInit return=34":                               {0, "", ""},
		"gpu * clock_reasons=0x4 link_generation=1":           {0, "", ""},
		"gpu * nvlinks=0,0,0 pcie_replays=90000":              {0, "", ""},
		"call nvmlDeviceGetRemappedRows return=3":             {0, "", ""},
		"gpu 1 mig=empty":                                     {0, "", "1:no_mig_instances"},
		"gpu 1 remapped_rows=0,1,1,0":                         {0, "row_remap_pending", "1:row_remap_pending"},
		"gpu * nvlinks=1,1 fabric_state=3\ngpu 3 nvlinks=1,0": {0, "nvlink_down", "3:nvlink_down"},
		"gpu 1 remapped_rows=0,9,0,1":                         {1, "row_remap_failed", "1:row_remap_failed"},
		"gpu 0 sram_threshold":                                {1, "sram_threshold", "0:sram_threshold"},
		"gpu 3 recovery_action=1":                             {1, "recovery_action", "3:recovery_action"},
		"call nvmlDeviceGetPowerUsage gpu=2 return=16":        {1, "reset_required", "2:reset_required"},
		"call nvmlDeviceGetHandleByIndex_v2 gpu=2 return=999": {1, "gpu_lost", "2:gpu_lost"},
		"call nvmlInit_v2 return=18":                          {1, "version_mismatch", "node:version_mismatch"},
		"call cuInit return=802":                              {1, "fabric_not_ready", "node:fabric_not_ready"},
		"gpu * fabric_state=3 fabric_status=23":               {1, "fabric_not_ready", "node:fabric_not_ready"},
		"call nvmlInit_v2 return=9":                           {3, "no_driver", ""},
		"gpus 0":                                              {3, "no_gpu", ""},
	} {
		n.SetScenario(scenario)
		h := simtest.RunJSON[api.Health](n, want.exit, "status")
		simtest.Equal(t, scenario, string(h.Reason)+" "+simtest.Findings(h), string(want.reason)+" "+want.findings)
	}
	simtest.Equal(t, "contexts", len(n.Calls("cuCtx"))+len(n.Calls("cuDevicePrimaryCtx")), 0)
}

func TestLostAccessIsNoHardwareFault(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t)
	asUser := n.AnotherUser()
	n.Write("theirs", "call nvmlDeviceGetHandleByIndex_v2 return=999")
	n.Write("host/dev/nvidiactl", "")
	simtest.Holds(t, asUser("status"), "unknown: ", "this process may not open /dev/nvidiactl")
	simtest.Check(t, os.Chmod(n.Path("host/dev/nvidiactl"), 0o666))
	simtest.Holds(t, asUser("status"), "unhealthy: 4 of 4")
}

func TestTheFabricGetsTimeAtBoot(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpu * fabric_state=2", "call cuInit return=802")
	n.Write("host/proc/uptime", "30.00 1.00")
	simtest.Equal(t, "at boot", simtest.RunJSON[api.Health](n, 3, "status").Reason, api.ReasonStarting)
	n.Write("host/proc/uptime", "3000.00 1.00")
	n.Configure("driver_check_interval = '100ms'")
	n.Serve()
	simtest.Equal(t, "later", simtest.Findings(n.Health()), "node:fabric_not_ready")
	n.SetScenario("gpu * fabric_state=3")
	n.AwaitFindings(api.Healthy, "")
}

func TestWhatTakesTimeToShow(t *testing.T) {
	t.Parallel()
	const links = "gpu * nvlinks=1,1"
	n := simtest.Serving(t, links, "gpu 3 clock_reasons=0x4 pcie_replays=90000 corrected_ecc_errors=90000")
	simtest.Equal(t, "findings under the power cap", simtest.Findings(n.AwaitPolls(12)), "")
	n.SetScenario(links, "gpu 0 clock_reasons=0x88", "gpu 1 nvlinks=1,0", "gpu 2 corrected_ecc_errors=5000", "gpu 3 pcie_replays=91000 corrected_ecc_errors=90000")
	n.AwaitFindings(api.Degraded, "0:power_brake 1:nvlink_down 2:correctable_ecc_rate 3:pcie_replay_rate")
	n.Expect(0, "degraded: 4 of 4", "status")
	n.Expect(1, "degraded", "status", "--strict")
	n.Expect(1, "GPUD WARNING - gpu 0: inspect", "status", "--format", "nagios")

	// Failing memory is quiet at rest, and that must not pass for a cure.
	n.SetScenario(links, "gpu 2 corrected_ecc_errors=5000")
	n.StopDaemon(syscall.SIGKILL)
	n.Serve()
	n.Expect(0, "Cleared", "ack", "--code", "pcie_replay_rate")
	n.AwaitFindings(api.Degraded, "2:correctable_ecc_rate")
}

func TestAResetInAPauseClearsAndARelapseRaisesTheAction(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 1")
	n.Printk(simtest.Xid(0, 119))
	simtest.Equal(t, "first action", n.AwaitFindings(api.Unhealthy, "0:xid_119").GPUs[0].Findings[0].Action, api.ActionResetGPU)
	n.Expect(0, "Paused", "pause")
	n.Expect(1, "Xid 119", "status")
	n.SetScenario("gpus 1", "gpu 0 energy=1")
	n.Expect(0, "", "resume")
	n.AwaitFindings(api.Healthy, "")
	n.Printk(simtest.Xid(0, 119))
	simtest.Equal(t, "second action", n.AwaitFindings(api.Unhealthy, "0:xid_119").GPUs[0].Findings[0].Action, api.ActionReboot)
}

func TestTheFirstScreenSaysWhatToDo(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t)
	n.Printk(simtest.Xid(1, 31), strings.Replace(simtest.Xid(2, 48), "trainer", `\x1b[2J\xc2\x9b`, 1))
	holder := n.Command("run", "--gpu", "3", "--", "sh", "-c", "echo held; exec sleep 600")
	holder.Stdout = n.AppendTo("held")
	n.Background(holder)
	simtest.Eventually(n.T, "the lease is held", func() bool { return n.Read("held") != "" })
	for range 2 {
		text := n.Expect(1, "", "status")
		first, _, _ := strings.Cut(text, "\n\n")
		simtest.Holds(t, first, "unhealthy: 1 of 4 GPUs", "gpu 2", "Xid 48", "Drain the GPU and reset it.")
		simtest.Holds(t, text, "reset-gpu", "gpud ack --gpu 2 --code xid_48", "For information: gpu 1: Xid 31", "has held gpu 3")
		simtest.Equal(t, "it knows that there was no self-test", strings.Contains(text, "never"), n.Daemon != nil)
		text += n.Expect(1, "xid_48", "status", "--json")
		if strings.ContainsAny(text, "\x1b\u009b") {
			t.Errorf("a control character got through: %q", text)
		}
		if line := n.Expect(1, "gpud unhealthy: gpu 2: reset-gpu: Xid 48", "status", "--format", "line"); len(line) > 80 {
			t.Errorf("%q is over 80 bytes", line)
		}
		n.Expect(2, "GPUD CRITICAL", "status", "--format", "nagios")
		n.Expect(0, "GPUD OK - 2 GPUs", "status", "--format", "nagios", "--gpu", "0,1")
		n.Expect(2, "names no GPU", "status", "--gpu", "9")
		if n.Daemon == nil {
			n.Serve()
		}
	}
}
