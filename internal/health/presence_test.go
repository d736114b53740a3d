package health

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

func TestLostGPUGivesOneFinding(t *testing.T) {
	m := newMachine(t, 4).poll(1).expect("healthy")
	m.Samples[2].RowRemapPending = api.Some(true)
	m.poll(1).log(2, xid(79)).log(2, recovery(1)).log(2, xid(45))
	m.GPUs[2].Problem = problem(api.ReasonGPULost)
	m.poll(50).expect("unhealthy, 2 gpu_lost+xid_154+row_remap_pending+xid_45 reboot")
	if h := m.status(); h.GPUs[2].Findings[0].Count != 1 || h.GPUs[3].Verdict != api.Healthy || !strings.HasPrefix(h.Detail, "gpu 2: ") {
		t.Errorf("%+v", h)
	}
	m.ack().poll(1).expect("unhealthy, 2 gpu_lost+row_remap_pending reboot")
	m.reboot().poll(1).expect("unhealthy, 2 gpu_lost replace")
}

func TestSilentCardKeepsItsName(t *testing.T) {
	for name, c := range map[string]struct {
		hasBus, hasInventory bool
		uuid                 api.UUID
		pci                  string
	}{
		"both":      {true, true, "GPU-2", "0000:30:00.0"},
		"inventory": {false, true, "GPU-2", "0000:30:00.0"},
		"bus":       {true, false, "", "0000:30:00.0"},
		"neither":   {},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, 4)
			if !c.hasBus {
				m.PCIDevices = nil
			}
			if c.hasInventory {
				m.poll(1)
			}
			m.GPUs[2] = api.GPU{Identity: api.Identity{Index: 2}, Problem: problem(api.ReasonGPULost)}
			m.poll(2).expect("unhealthy, 2 gpu_lost reboot")
			if g := m.status().GPUs[2]; g.UUID != c.uuid || g.PCI.Value != c.pci {
				t.Errorf("named %+v", g.Identity)
			}
		})
	}
}

func TestMissingFromTheDriver(t *testing.T) {
	m := newMachine(t, 4).unlist(1)
	m.PCIDevices = append(m.PCIDevices, host.PCIDevice{Address: "0000:aa:00.0", Switch: true}, host.PCIDevice{Address: "0000:bb:00.0", Driver: "vfio-pci"})
	m.log(1, api.Event{Kind: api.EventInitFailed, Count: 1}).poll(1).expect("unhealthy, node gpu_missing+init_failed reboot")
	if detail := m.status().Detail; !strings.HasPrefix(detail, "0000:20:00: ") {
		t.Errorf("the slot is not named: %s", detail)
	}
	m.reboot().poll(1).expect("unhealthy, node gpu_missing inspect")
	m.ack().poll(3).expect("healthy")
}

func TestCardWithNoAddressIsNotMissing(t *testing.T) {
	m := newMachine(t, 2)
	m.GPUs[0].PCI = api.Optional[string]{}
	m.poll(2).expect("healthy")
}

func TestUnsupportedCardIsNotMissing(t *testing.T) {
	m := newMachine(t, 2).unlist(1).log(1, api.Event{Kind: api.EventUnsupportedGPU, Count: 1})
	m.poll(1).expect("degraded, node unsupported_gpu inspect").ack().poll(1).expect("healthy")
}

func TestALegacyCardExcusesOnlyOneSlot(t *testing.T) {
	m := newMachine(t, 3).unlist(2)
	m.findings = AfterEvent(m.findings, api.Event{Kind: api.EventUnsupportedGPU, Count: 1}, nil)
	m.poll(1).expect("degraded, node unsupported_gpu inspect")

	m = newMachine(t, 3).unlist(2).unlist(1)
	m.findings = AfterEvent(m.findings, api.Event{Kind: api.EventUnsupportedGPU, Count: 1}, nil)
	if h := m.poll(1).status(); h.Reason != codeMissing {
		t.Errorf("with two cards that the driver does not list: %+v", h.Outcome)
	}
}

func TestMissingFromTheInventory(t *testing.T) {
	gone := func() *machine {
		m := newMachine(t, 4).poll(1).unlist(1)
		m.PCIDevices = slices.Delete(m.PCIDevices, 1, 2)
		return m
	}
	m := gone().reboot().poll(3).expect("unhealthy, node gpu_missing reboot")
	if uuid := m.status().Findings[0].UUID; uuid != "GPU-1" {
		t.Errorf("blamed %s", uuid)
	}
	m.ack().poll(1).reboot().poll(1).expect("healthy")

	m, whole := gone().poll(1), newMachine(t, 4)
	m.GPUs, m.Samples, m.PCIDevices = whole.GPUs, whole.Samples, whole.PCIDevices
	m.poll(1).expect("healthy")

	m = gone().log(1, xid(79)).poll(1).expect("unhealthy, node gpu_lost+gpu_missing reboot")
	m.reboot().poll(1).expect("unhealthy, node gpu_missing inspect")

	m = newMachine(t, 4).poll(1).unlist(1)
	m.PCIDevices[1].Driver = "vfio-pci"
	m.log(1, xid(79)).poll(1).expect("healthy")

	m = newMachine(t, 4).poll(1).unlist(1).poll(1)
	m.ack().poll(3).expect("healthy")
}

func TestReplacedCardTakesItsFindingsAlong(t *testing.T) {
	m := newMachine(t, 2)
	m.Samples[1].RowRemapFailed = api.Some(true)
	m.poll(1).ack().reboot().poll(1).expect("unhealthy, 1 row_remap_failed replace")
	m.GPUs[1].UUID, m.Samples[1].RowRemapFailed = "GPU-new", api.Some(false)
	m.reboot().poll(1).expect("healthy")
	m.GPUs[1].UUID, m.Samples[1].RowRemapFailed = "GPU-1", api.Optional[bool]{}
	m.reboot().poll(1).expect("unhealthy, 1 row_remap_failed replace")
}

func TestExpectedCount(t *testing.T) {
	m := newMachine(t, 3)
	m.ExpectGPUs = 4
	m.poll(1).ack().poll(1).expect("unhealthy, node missing_gpus reboot")
	m.ExpectGPUs = 3
	m.poll(1).expect("healthy")

	m = newMachine(t, 0)
	m.Problem = problem(api.ReasonNoGPU)
	m.poll(1).expect("unknown no_gpu")
	m.ExpectGPUs, m.Problem, m.Uptime = 1, problem(api.ReasonNoDriver), 0
	m.poll(1).expect("unknown no_driver").poll(150).expect("unhealthy, node missing_gpus reboot")
}

func TestOthersCardsAreNotOurs(t *testing.T) {
	m := newMachine(t, 4).unlist(3).unlist(0)
	m.Confined = true
	m.log(0, xid(79)).log(-1, api.Event{Kind: api.EventVersionMismatch, Count: 1}).poll(1).expect("healthy")
	m.log(2, xid(48)).expect("unhealthy, 1 xid_48 reset-gpu")
	if uuid := m.findings[0].UUID; uuid != "GPU-2" {
		t.Errorf("blamed %q", uuid)
	}
}

func TestHang(t *testing.T) {
	m := newMachine(t, 2).poll(1)
	m.GPUs[1].Problem = problem(api.ReasonGPUHung)
	m.poll(1).expect("unhealthy, 1 gpu_hung reset-gpu")
	m.GPUs[1].Problem = nil
	m.poll(1).expect("unhealthy, 1 gpu_hung reset-gpu").poll(sustained).expect("healthy")

	m.GPUs[0].Problem, m.GPUs[1].Problem = problem(api.ReasonGPUHung), problem(api.ReasonGPUHung)
	m.poll(1).expect("unknown driver_hung")

	m = newMachine(t, 1).poll(1)
	m.frozen = true
	m.poll(10).expect("healthy").poll(10).expect("unknown timeout")
}

func TestLostAccessIsNoDeadGPU(t *testing.T) {
	for name, change := range map[string]func(*machine){
		"start fails":       func(m *machine) { m.Problem = problem(api.ReasonDriverError) },
		"no cards":          func(m *machine) { m.Problem = problem(api.ReasonNoGPU) },
		"lookup fails":      func(m *machine) { m.GPUs[0].Problem = problem(api.ReasonGPULost) },
		"new process fails": func(m *machine) { m.DriverProblem = problem(api.ReasonDriverError) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, 2).poll(1)
			m.LockedOut, m.ExpectGPUs = true, 2
			change(m)
			m.poll(3).expect("unknown denied")
		})
	}
}
