package health

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// The hangs take over 20 s each, so they share one test, and wait side by side.
func TestAHangIsAVerdict(t *testing.T) {
	one := serving(t, "gpus 2")
	type alone struct{ testing.TB } // only one machine may make the test parallel
	whole, start := serving(alone{t}, "gpus 1"), newMachine(alone{t}, "call nvmlInit_v2 hang")
	start.Start(simtest.Binary(), "serve")
	follower := one.Command("events", "--follow")
	follower.Stdout = one.appendTo("followed")
	one.Background(follower)
	whole.SetScenario("gpus 1", "call nvmlDeviceGetCount_v2 hang")
	one.SetScenario("gpus 2", "call nvmlDeviceGetTemperature* gpu=1 hang")

	h := one.awaitFindings(api.Unhealthy, "1:gpu_hung")
	simtest.Equal(t, "the other GPU", h.GPUs[0].Verdict, api.Healthy)
	simtest.Eventually(one.t, "a follower outlasts the socket's time limits", func() bool { return strings.Contains(one.Read("followed"), "does not answer") })
	for _, m := range []*machine{whole, start} {
		// The sensor itself gives up only later, and in other words.
		h := m.await("the driver is hung", func(h api.Health) bool { return h.Reason == api.ReasonDriverHung })
		simtest.Equal(t, "verdict", h.Verdict, api.Unknown)
		simtest.Holds(t, h.Detail, "has not answered")
	}
}

func TestALostGPUIsOneFindingUnderItsOwnName(t *testing.T) {
	m := newMachine(t)
	uuid := m.serve().GPUs[2].UUID
	m.SetScenario("call nvmlDevice* gpu=2 return=15")
	m.Printk(simtest.Xid(2, 79), simtest.Xid(2, 45), "NVRM: Xid (PCI:"+simtest.Slot(2)+"): 154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)")
	simtest.Eventually(m.t, "the log is read", func() bool { return m.timesListed(154) == 1 })
	m.awaitFindings(api.Unhealthy, "2:gpu_lost")

	m.end(syscall.SIGKILL)
	h := m.serve()
	simtest.Equal(t, "findings after a restart", findings(h), "2:gpu_lost")
	simtest.Equal(t, "uuid", h.GPUs[2].UUID, uuid)
	simtest.Equal(t, "action", h.GPUs[2].Findings[0].Action, api.ActionReboot)
	simtest.Equal(t, "the next GPU", h.GPUs[3].Verdict, api.Healthy)
	m.Expect(1, "Still stands", "ack", "--gpu", "2")
}

func TestFallingOffTheBusWithNoXid(t *testing.T) {
	m := serving(t, "gpus 2")
	m.Printk("NVRM: The NVIDIA GPU " + simtest.Slot(1) + `.0\x0aNVRM: (PCI ID: 10de:2330) installed in this system has\x0aNVRM: fallen off the bus and is not responding to commands.`)
	m.awaitFindings(api.Unhealthy, "1:gpu_lost")
	simtest.Equal(t, "inferred", m.events(api.EventXid)[0].Inferred, true)
}

func TestAGPUOnTheBusAloneIsMissingButInAContainer(t *testing.T) {
	m := newMachine(t, "gpus 3")
	for gpu := range 3 {
		m.plug(simtest.Slot(gpu)+".0", "0x030200")
	}
	m.plug(simtest.Slot(0)+".1", "0x040300")
	m.plug("0000:c0:00.0", "0x068000")
	m.plug("0000:d0:00.0", "0x030200")
	simtest.Check(t, os.Symlink("../../drivers/vfio-pci", m.Path("host/sys/bus/pci/devices/0000:d0:00.0/driver")))
	m.Expect(0, "healthy: 3 GPUs", "status")
	m.Expect(1, "found 3 GPUs of the 4 expected", "status", "--expect-gpus", "4")

	m.plug(simtest.Slot(3)+".0", "0x030200")
	m.Printk("NVRM: GPU "+simtest.Slot(3)+".0: RmInitAdapter failed! (0x24:0x72:1500)", simtest.Xid(3, 79))
	m.Expect(1, simtest.Slot(3), "status")

	m.Write("host/.dockerenv", "")
	m.Expect(0, "belong to other containers", "status")
	simtest.Equal(t, "the daemon's verdict", m.serve().Verdict, api.Healthy)
	m.Printk(simtest.Xid(3, 48), simtest.Xid(0, 48))
	m.awaitFindings(api.Unhealthy, "0:xid_48")
}

func TestAGPUThatLeftTheInventoryIsMissingUntilAcknowledged(t *testing.T) {
	m := newMachine(t, "gpus 2")
	uuid := m.serve().GPUs[1].UUID
	m.end(syscall.SIGKILL)
	m.SetScenario("gpus 1")
	m.Boot("second")
	m.serve()
	simtest.Equal(t, "uuid", m.awaitFindings(api.Unhealthy, "node:gpu_missing").Findings[0].UUID, uuid)
	m.Expect(1, ":00: a GPU is missing", "status")
	m.Expect(0, "Cleared", "ack", "--gpu", string(uuid), "--note", "sent back")
	simtest.Equal(t, "verdict", m.awaitPolls(2).Verdict, api.Healthy)
	m.Expect(1, "gpud unhealthy: node: reboot", "status", "--expect-gpus", "2", "--format", "line")
}

func TestAnUpgradeUnderTheDaemonShowsAndClears(t *testing.T) {
	m := newMachine(t, "gpus 2")
	m.configure("driver_check_interval = '100ms'")
	m.serve()
	m.SetScenario("gpus 2", "call nvmlInit_v2 return=18", "call cuInit return=803")
	h := m.awaitFindings(api.Unhealthy, "node:version_mismatch")
	simtest.Equal(t, "fault", h.Findings[0].Fault, api.FaultDriver)
	simtest.Equal(t, "the sensor, with its old library, still reads a GPU", h.GPUs[0].Verdict, api.Healthy)
	m.SetScenario("gpus 2")
	m.awaitFindings(api.Healthy, "")
}

func TestAMismatchInTheLogHasTheDriverCheckedAtOnce(t *testing.T) {
	m := newMachine(t, "gpus 1")
	m.configure("driver_check_interval = '1h'")
	m.serve()
	m.SetScenario("gpus 1", "call nvmlInit_v2 return=18")
	m.Printk(`NVRM: API mismatch: the client has the version 550.107.02, but\x0aNVRM: this kernel module has the version 550.90.07.  Please\x0aNVRM: make sure`)
	m.await("the mismatch is proved", func(h api.Health) bool { return h.Reason == api.ReasonVersionMismatch })
}

func TestACheckOfNVMLAloneClearsNoFaultOfCUDA(t *testing.T) {
	m := newMachine(t, "gpus 1", "call cuInit return=803")
	m.configure("driver_check_interval = '1s'")
	m.serve()
	// The sensor starts NVML once, and so does each check.
	simtest.Eventually(t, "a second check has begun", func() bool { return len(m.Calls("nvmlInit")) >= 3 })
	m.awaitFindings(api.Unhealthy, "node:version_mismatch")
	simtest.Equal(t, "findings cleared", len(m.events(api.EventFindingCleared)), 0)
}

func TestOneLookWithNoDaemon(t *testing.T) {
	m := newMachine(t)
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
		m.SetScenario(scenario)
		h := simtest.RunJSON[api.Health](m.Node, want.exit, "status")
		simtest.Equal(t, scenario, string(h.Reason)+" "+findings(h), string(want.reason)+" "+want.findings)
	}
	simtest.Equal(t, "contexts", len(m.Calls("cuCtx"))+len(m.Calls("cuDevicePrimaryCtx")), 0)
}

func TestLostAccessIsNoHardwareFault(t *testing.T) {
	m := newMachine(t)
	asUser := m.AnotherUser()
	m.Write("theirs", "call nvmlDeviceGetHandleByIndex_v2 return=999")
	m.Write("host/dev/nvidiactl", "")
	simtest.Holds(t, asUser("status"), "unknown: ", "this process may not open /dev/nvidiactl")
	simtest.Check(t, os.Chmod(m.Path("host/dev/nvidiactl"), 0o666))
	simtest.Holds(t, asUser("status"), "unhealthy: 4 of 4")
}

func TestTheFabricGetsTimeAtBoot(t *testing.T) {
	m := newMachine(t, "gpu * fabric_state=2", "call cuInit return=802")
	m.Write("host/proc/uptime", "30.00 1.00")
	simtest.Equal(t, "at boot", simtest.RunJSON[api.Health](m.Node, 3, "status").Reason, api.ReasonStarting)
	m.Write("host/proc/uptime", "3000.00 1.00")
	m.configure("driver_check_interval = '100ms'")
	simtest.Equal(t, "later", findings(m.serve()), "node:fabric_not_ready")
	m.SetScenario("gpu * fabric_state=3")
	m.awaitFindings(api.Healthy, "")
}

func TestWhatTakesTimeToShow(t *testing.T) {
	const links = "gpu * nvlinks=1,1"
	m := serving(t, links, "gpu 3 clock_reasons=0x4 pcie_replays=90000 corrected_ecc_errors=90000")
	simtest.Equal(t, "findings under the power cap", findings(m.awaitPolls(12)), "")
	m.SetScenario(links, "gpu 0 clock_reasons=0x88", "gpu 1 nvlinks=1,0", "gpu 2 corrected_ecc_errors=5000", "gpu 3 pcie_replays=91000 corrected_ecc_errors=90000")
	m.awaitFindings(api.Degraded, "0:power_brake 1:nvlink_down 2:correctable_ecc_rate 3:pcie_replay_rate")
	m.Expect(0, "degraded: 4 of 4", "status")
	m.Expect(1, "degraded", "status", "--strict")
	m.Expect(1, "GPUD WARNING - gpu 0: inspect", "status", "--format", "nagios")

	// Failing memory is quiet at rest, and that must not pass for a cure.
	m.SetScenario(links, "gpu 2 corrected_ecc_errors=5000")
	m.end(syscall.SIGKILL)
	m.serve()
	m.Expect(0, "Cleared", "ack", "--code", "pcie_replay_rate")
	m.awaitFindings(api.Degraded, "2:correctable_ecc_rate")
}

func TestAResetInAPauseClearsAndARelapseRaisesTheAction(t *testing.T) {
	m := serving(t, "gpus 1")
	m.Printk(simtest.Xid(0, 119))
	simtest.Equal(t, "first action", m.awaitFindings(api.Unhealthy, "0:xid_119").GPUs[0].Findings[0].Action, api.ActionResetGPU)
	m.Expect(0, "Paused", "pause")
	m.Expect(1, "Xid 119", "status")
	m.SetScenario("gpus 1", "gpu 0 energy=1")
	m.Expect(0, "", "resume")
	m.awaitFindings(api.Healthy, "")
	m.Printk(simtest.Xid(0, 119))
	simtest.Equal(t, "second action", m.awaitFindings(api.Unhealthy, "0:xid_119").GPUs[0].Findings[0].Action, api.ActionReboot)
}

func TestTheFirstScreenSaysWhatToDo(t *testing.T) {
	m := newMachine(t)
	m.Printk(simtest.Xid(1, 31), strings.Replace(simtest.Xid(2, 48), "trainer", `\x1b[2J\xc2\x9b`, 1))
	holder := m.Command("run", "--gpu", "3", "--", "sh", "-c", "echo held; exec sleep 600")
	holder.Stdout = m.appendTo("held")
	m.Background(holder)
	simtest.Eventually(m.t, "the lease is held", func() bool { return m.Read("held") != "" })
	for range 2 {
		text := m.Expect(1, "", "status")
		first, _, _ := strings.Cut(text, "\n\n")
		simtest.Holds(t, first, "unhealthy: 1 of 4 GPUs", "gpu 2", "Xid 48", "Drain the GPU and reset it.")
		simtest.Holds(t, text, "reset-gpu", "gpud ack --gpu 2 --code xid_48", "No fault: gpu 1: Xid 31", "has held gpu 3")
		simtest.Equal(t, "it knows that there was no self-test", strings.Contains(text, "never"), m.daemon != nil)
		if text += m.Expect(1, "xid_48", "status", "--json"); strings.ContainsAny(text, "\x1b\u009b") {
			t.Errorf("a control character got through: %q", text)
		}
		if line := m.Expect(1, "gpud unhealthy: gpu 2: reset-gpu: Xid 48", "status", "--format", "line"); len(line) > 80 {
			t.Errorf("%q is over 80 bytes", line)
		}
		m.Expect(2, "GPUD CRITICAL", "status", "--format", "nagios")
		m.Expect(0, "GPUD OK - 2 GPUs", "status", "--format", "nagios", "--gpu", "0,1")
		m.Expect(2, "names no GPU", "status", "--gpu", "9")
		if m.daemon == nil {
			m.serve()
		}
	}
}
