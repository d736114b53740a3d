package health

import (
	"slices"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

func TestOneLookSeesLastingFaults(t *testing.T) {
	yes := api.Some(true)
	for want, change := range map[string]func(*api.Sample){
		"unhealthy, 0 row_remap_failed replace":         func(s *api.Sample) { s.RowRemapFailed = yes },
		"degraded, 0 row_remap_pending reset-gpu":       func(s *api.Sample) { s.RowRemapPending = yes },
		"degraded, 0 remapped_rows_limit inspect":       func(s *api.Sample) { s.UncorrectableRemappedRows = api.Some(512) },
		"degraded, 0 page_retirement_pending reset-gpu": func(s *api.Sample) { s.PageRetirementPending = yes },
		"unhealthy, 0 retired_pages_limit replace":      func(s *api.Sample) { s.RetiredPages = api.Some(63) },
		"unhealthy, 0 sram_threshold replace":           func(s *api.Sample) { s.SRAMThresholdExceeded = yes },
		"unhealthy, 0 recovery_action reset-gpu":        func(s *api.Sample) { s.RecoveryAction = api.Some(1) },
		"unhealthy, 0 recovery_action reboot":           func(s *api.Sample) { s.RecoveryAction = api.Some(2) },
		"unhealthy, 0 uncorrectable_ecc reset-gpu":      func(s *api.Sample) { s.UncorrectedECCErrors = api.Some[uint64](1) },
		"unhealthy, 0 reset_required reset-gpu":         func(s *api.Sample) { s.Problem = problem(api.ReasonResetRequired) },
		"unhealthy, 0 power_cables inspect":             func(s *api.Sample) { s.Problem = problem(api.ReasonPowerCables) },
		"unknown crashed":                               func(s *api.Sample) { s.Problem = problem(api.ReasonCrashed) },
		"healthy, 0 brief_slowdown watch":               func(s *api.Sample) { s.ThrottlingMask = api.Some[uint64](0x88) },
		"healthy": func(s *api.Sample) {
			large := api.Some[uint64](1e9)
			s.RetiredPages, s.UncorrectableRemappedRows = api.Some(62), api.Some(511)
			s.PCIeReplays, s.CorrectedECCErrors, s.LifetimeUncorrectedECCErrors = large, large, large
		},
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t, 2)
			change(&m.Samples[0])
			m.poll(1).expect(want).poll(2).expect(want)
		})
	}
}

func TestMemoryThatOutlastsAKillByAMomentIsNoFault(t *testing.T) {
	m := newMachine(t, 1)
	m.Samples[0].Processes = api.Some([]api.Process{{PID: 7, Gone: true, MemoryBytes: api.Some[uint64](1 << 30)}})
	m.poll(5).expect("healthy").poll(sustained).expect("degraded, 0 owner_gone inspect")
}

func TestSoundCardUnderLoadHasNoFinding(t *testing.T) {
	m := newMachine(t, 1)
	m.Uptime = time.Second
	s := &m.Samples[0]
	m.poll(5)
	s.ThrottlingMask, s.PowerWatts, s.PowerLimitWatts = api.Some[uint64](0x4), api.Some(730.0), api.Some(700.0)
	saves := 0
	for range 1800 {
		s.EnergyJoules.Value += 1400
		before := encode(m.state)
		if encode(m.poll(1).expect("healthy").state) != before {
			saves++
		}
	}
	if h := m.status(); len(m.findings) > 0 || len(h.NotWatched) > 0 || saves > 60 {
		t.Errorf("findings %v; not watched %q; the memory changed %d times in an hour", m.findings, h.NotWatched, saves)
	}
}

func TestUnsupportedIsSaidAndIsNoFault(t *testing.T) {
	m := newMachine(t, 2)
	m.Samples[1] = api.Sample{Unavailable: map[string]api.Absence{
		"uncorrected_ecc_errors": api.Unsupported, "row_remap_failed": api.Unsupported, "retired_pages": api.Unsupported, "sram_threshold_exceeded": api.Denied,
	}}
	m.DriverProblem = problem(api.ReasonNoCUDA)
	want := []string{
		"ECC errors on gpu 1: unsupported", "memory repairs on gpu 1: unsupported", "the SRAM threshold on gpu 1: denied", "whether CUDA starts: it is no_cuda",
	}
	if got := m.poll(20).expect("healthy").status().NotWatched; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestSlowdowns(t *testing.T) {
	for mask, want := range map[uint64]string{
		0x117: "healthy", 0x21: "healthy",
		0x88: "degraded, 0 power_brake inspect",
		0x48: "degraded, 0 overheating inspect",
		0x24: "degraded, 0 overheating inspect",
		0x08: "degraded, 0 hardware_slowdown inspect",
	} {
		m := newMachine(t, 1)
		s := &m.Samples[0]
		for range 3 {
			s.ThrottlingMask.Value = mask
			if verdict := m.poll(sustained - 1).status().Verdict; verdict != api.Healthy {
				t.Errorf("%#x for a moment: %s", mask, verdict)
			}
			s.ThrottlingMask.Value = 0
			m.poll(1)
		}
		s.ThrottlingMask.Value = mask
		m.poll(sustained).expect(want)
		s.ThrottlingMask.Value = 0
		m.poll(sustained - 1).expect(want).poll(1).expect("healthy")
	}
}

func TestOneReadingIsNotSustained(t *testing.T) {
	m := newMachine(t, 1)
	m.Samples[0].ThrottlingMask.Value = 0x80
	m.poll(1).frozen = true
	m.poll(sustained).expect("healthy, 0 brief_slowdown watch")
}

func TestCorrectableErrorsByRate(t *testing.T) {
	m := newMachine(t, 1)
	count := &m.Samples[0].CorrectedECCErrors.Value
	for range 100 {
		*count += 30
		m.poll(1).expect("healthy")
	}
	*count = 0
	m.poll(1).expect("healthy")
	*count += 10_000
	m.poll(1).expect("degraded, 0 correctable_ecc_rate watch").poll(1000).expect("degraded, 0 correctable_ecc_rate watch")
	m.reset(0).poll(1).expect("healthy")
	*count += 10_000
	m.poll(1).expect("degraded, 0 correctable_ecc_rate inspect").ack().poll(1).expect("healthy")
}

func TestReplaysByRate(t *testing.T) {
	for generation, limit := range map[int]uint64{3: 8, 4: 16, 5: 31} {
		m := newMachine(t, 1)
		m.GPUs[0].MaxPCIeGeneration.Value = generation
		m.poll(1).Samples[0].PCIeReplays.Value += limit
		m.poll(1).expect("healthy").Samples[0].PCIeReplays.Value++
		m.poll(290).expect("degraded, 0 pcie_replay_rate inspect").poll(20).expect("healthy")
	}
}

func TestContainedErrorKeepsTheCardInService(t *testing.T) {
	m := newMachine(t, 1).poll(1)
	m.Samples[0].UncorrectedECCErrors.Value++
	m.poll(1).expect("healthy").log(0, xid(94))
	m.poll(1).expect("degraded, 0 xid_94 restart-job").ack().poll(1).expect("healthy")
	m.Samples[0].UncorrectedECCErrors.Value++
	m.poll(2).expect("unhealthy, 0 uncorrectable_ecc reset-gpu").ack().poll(1).expect("healthy")
}

func TestNVLinks(t *testing.T) {
	with := func(active ...int) *machine {
		m := newMachine(t, len(active))
		for gpu, count := range active {
			m.setLinks(gpu, count, 18)
		}
		return m
	}
	with(0, 0).poll(1).expect("healthy")
	with(12, 12, 12, 12).poll(1).expect("healthy")
	with(12, 12, 0).poll(1).expect("healthy")
	with(18, 18, 18, 16, 18, 18, 18, 18).poll(1).expect("degraded, 3 nvlink_down reset-gpu")

	m := with(18, 18, 0)
	m.PCIDevices, m.Uptime = append(m.PCIDevices, host.PCIDevice{Switch: true}), time.Second
	m.poll(1).expect("healthy").poll(150).expect("degraded, 2 nvlink_down reset-gpu")
	m.GPUs[2].MIG.Value = true
	m.poll(1).expect("healthy, 2 no_mig_instances none")

	m = with(12)
	m.ExpectNVLinks = 18
	m.poll(1).expect("degraded, 0 nvlink_down reset-gpu")

	m = with(18).poll(1)
	m.setLinks(0, 17, 18)
	m.poll(1).expect("degraded, 0 nvlink_down reset-gpu").ack().poll(5).expect("healthy").setLinks(0, 16, 18)
	m.poll(1).expect("degraded, 0 nvlink_down reset-gpu").reset(0).poll(1).expect("degraded, 0 nvlink_down inspect").setLinks(0, 18, 18)
	m.poll(1).expect("healthy")
}

func TestMIGInstancesAreTheirCard(t *testing.T) {
	m := newMachine(t, 1)
	m.GPUs[0].MIG.Value = true
	m.poll(1).expect("healthy, 0 no_mig_instances none")
	instance := api.Identity{UUID: "MIG-1", ParentUUID: "GPU-0"}
	m.GPUs, m.Samples = append(m.GPUs, api.GPU{Identity: instance}), append(m.Samples, api.Sample{})
	m.poll(1).expect("healthy")
	m.findings = AfterReport(m.findings, api.Report{GPUs: []api.GPUReport{{Identity: instance, Checks: []api.Check{{Reason: api.ReasonWrongResult}}}}})
	m.reset(0).poll(1).reboot().poll(1).expect("unhealthy, 0 wrong_result inspect")
}

func TestUnownedMemory(t *testing.T) {
	m := newMachine(t, 1)
	m.Samples[0].MemoryUsedBytes.Value = 615 << 20
	m.poll(sustained).expect("healthy").Samples[0].MemoryUsedBytes.Value = 40 << 30
	m.poll(sustained).expect("healthy, 0 unowned_memory watch").Confined = true
	m.poll(1).expect("healthy")
}

func TestAClockSetBackWhileTheDaemonWasAwayProlongsNothing(t *testing.T) {
	m := newMachine(t, 1).poll(1)
	m.Samples[0].PCIeReplays = api.Some[uint64](1000)
	m.poll(1).expect("degraded, 0 pcie_replay_rate inspect")
	m.reset(0).poll(1)
	m.Samples[0].PCIeReplays = api.Some[uint64](2000)
	m.poll(1).expect("degraded, 0 pcie_replay_rate inspect")
	m.Time, m.Samples[0].FabricState = m.Time.AddDate(-1, 0, 0), api.Some("in_progress")
	m.poll(sustained + 1).expect("unhealthy, node fabric_not_ready inspect")
}
