package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

// newSetMachine has data-centre cards with every setting at its default.
func newSetMachine(t failer, cards int) *machine {
	m := newMachine(t, cards)
	for i := range cards {
		g, s := &m.GPUs[i], &m.Samples[i]
		g.ECC = api.Some(true)
		g.MemoryBytes = api.Some[uint64](80 << 30)
		g.SMCount = api.Some(132)
		g.VBIOS = api.Some("96.1")
		g.MaxSMClockMHz = api.Some(1980)
		s.PowerLimitWatts, s.DefaultPowerLimitWatts = api.Some(700.0), api.Some(700.0)
		s.ApplicationClockMHz, s.DefaultApplicationClockMHz = api.Some(1980), api.Some(1980)
		s.ApplicationMemoryClockMHz, s.DefaultApplicationMemoryClockMHz = api.Some(2619), api.Some(2619)
		s.SMClockMHz = api.Some(345)
	}
	return m
}

type change func(*api.GPU, *api.Sample)

func (m *machine) set(c change, gpus ...int) *machine {
	for _, i := range gpus {
		c(&m.GPUs[i], &m.Samples[i])
	}
	return m
}

func limitedTo(watts float64) change {
	return func(_ *api.GPU, s *api.Sample) { s.PowerLimitWatts = api.Some(watts) }
}

func boardOf(watts float64) change {
	return func(_ *api.GPU, s *api.Sample) {
		s.PowerLimitWatts, s.DefaultPowerLimitWatts = api.Some(watts), api.Some(watts)
	}
}

func named(name string) change {
	return func(g *api.GPU, _ *api.Sample) { g.Name = api.Some(name) }
}

func runningAt(megahertz int, mask uint64) change {
	return func(_ *api.GPU, s *api.Sample) {
		s.UtilizationPercent = api.Some(100)
		s.PerformanceState = api.Some(0)
		s.SMClockMHz = api.Some(megahertz)
		s.ThrottlingMask = api.Some(mask)
	}
}

func TestSettings(t *testing.T) {
	lowClock := func(_ *api.GPU, s *api.Sample) { s.ApplicationClockMHz = api.Some(1200) }
	eccOff := func(g *api.GPU, _ *api.Sample) { g.ECC, g.MemoryBytes = api.Some(false), api.Some[uint64](85<<30) }
	fewerSMs := func(g *api.GPU, _ *api.Sample) { g.SMCount = api.Some(130) }
	for _, c := range []struct {
		cards          int
		change         change
		on             []int
		want, evidence string
	}{
		{4, limitedTo(690), []int{2}, "healthy", ""},
		{4, limitedTo(350), []int{2}, "degraded, 2 power_limit_differs inspect", "the power limit is 350 W, and 700 W on most cards of its model"},
		{2, limitedTo(350), []int{0}, "degraded, 0 power_limit_differs inspect", "700 W on gpu 1, which has the default"},
		{4, limitedTo(500), []int{0, 1, 2, 3}, "healthy, node power_capped none", "gpu 0-3: the power limit is 500 W, and 700 W by default"},
		{4, limitedTo(500), []int{0, 1, 2}, "degraded, node power_capped none, 3 power_limit_differs inspect", ""},
		{1, limitedTo(500), []int{0}, "healthy, node power_capped none", ""},
		{3, boardOf(650), []int{1}, "healthy", ""},
		{3, boardOf(500), []int{1}, "degraded, 1 power_limit_differs inspect", ""},
		{3, lowClock, []int{1}, "degraded, 1 clocks_differ inspect", "is 1200 MHz, and 1980 MHz on most"},
		{2, lowClock, []int{0, 1}, "healthy, node clocks_set none", ""},
		{3, func(_ *api.GPU, s *api.Sample) { s.ApplicationMemoryClockMHz = api.Some(1593) }, []int{0}, "degraded, 0 clocks_differ inspect", "of memory"},
		{3, eccOff, []int{1}, "degraded, 1 ecc_differs inspect", "ECC is disabled, and enabled on most"},
		{2, eccOff, []int{0, 1}, "healthy, node ecc_off none", ""},
		{2, func(g *api.GPU, s *api.Sample) { g.ECC, s.Unavailable = api.Some(false), nil }, []int{0, 1}, "healthy", ""},
		{3, func(g *api.GPU, _ *api.Sample) { g.MemoryBytes = api.Some[uint64](64 << 30) }, []int{2}, "degraded, 2 memory_size_differs inspect", ""},
		{3, fewerSMs, []int{0}, "degraded, 0 sm_count_differs inspect", "the SM count is 130, and 132 on most"},
		{2, fewerSMs, []int{0}, "healthy", ""},
		{2, func(_ *api.GPU, s *api.Sample) { s.PersistenceMode = api.Some(false) }, []int{0, 1}, "healthy, node persistence_off none", ""},
		{3, func(g *api.GPU, _ *api.Sample) { g.VBIOS = api.Some("96.2") }, []int{2}, "healthy, node mixed_vbios none", "gpu 0-1: 96.1; gpu 2: 96.2"},
		{3, func(g *api.GPU, s *api.Sample) { named("A100")(g, s); boardOf(400)(g, s); fewerSMs(g, s) }, []int{1}, "healthy, node mixed_models none", "gpu 1: A100"},
	} {
		t.Run(c.want, func(t *testing.T) {
			m := newSetMachine(t, c.cards).poll(2).expect("healthy")
			m.set(c.change, c.on...).poll(2).expect(c.want).expectEvidence(c.evidence)
			sound := newSetMachine(t, c.cards)
			m.GPUs, m.Samples = sound.GPUs, sound.Samples
			m.poll(1).expect("healthy")

			once := newSetMachine(t, c.cards)
			once.IsOneShot = true
			once.set(c.change, c.on...).poll(1).expect(c.want)
		})
	}
}

func TestASettingThatIsChangedCardByCard(t *testing.T) {
	m := newSetMachine(t, 4).poll(1)
	m.set(limitedTo(500), 0).poll(1).expect("healthy")
	m.set(limitedTo(500), 1, 2, 3).poll(2).expect("healthy, node power_capped none")
}

func TestASettingHidesNoFaultOfTheSameMinute(t *testing.T) {
	corruptInfoROM := func(_ *api.GPU, s *api.Sample) { s.InfoROMValid = api.Some(false) }
	m := newSetMachine(t, 3).set(limitedTo(350), 1).poll(2)
	m.set(corruptInfoROM, 1).poll(2).expect("degraded, 1 power_limit_differs inspect, 1 inforom_corrupt inspect")
}

func TestAJobThatSeesOneCardClearsNoDifference(t *testing.T) {
	m := newSetMachine(t, 3).set(limitedTo(350), 0).poll(2)
	m.Confined, m.IsOneShot = true, true
	m.Inventory = nil
	m.unlist(2).unlist(1).poll(1).expect("degraded, node power_capped none, 0 power_limit_differs inspect")
}

func TestLockedClocks(t *testing.T) {
	const setting, powerCap = 0x2, 0x4
	newSetMachine(t, 3).set(runningAt(1980, setting), 0).set(runningAt(900, powerCap|setting), 1).poll(sustained).expect("healthy")
	newSetMachine(t, 2).set(runningAt(510, setting), 0, 1).poll(sustained).expect("healthy, 0 clock_locked none, 1 clock_locked none")
	m := newSetMachine(t, 3).set(runningAt(510, setting), 1).poll(sustained).expect("healthy, 1 clock_locked none")
	m.set(runningAt(1700, powerCap), 0, 2).poll(2 * sustained).expect("degraded, 1 locked_clock_differs inspect").expectEvidence("at 510 MHz")
	m.set(func(_ *api.GPU, s *api.Sample) { s.UtilizationPercent = api.Some(0) }, 0, 1, 2).poll(2 * sustained).expect("degraded, 1 locked_clock_differs inspect")
	m.set(runningAt(1700, powerCap), 1).poll(sustained).expect("healthy")
}

func TestMargins(t *testing.T) {
	for _, c := range []struct {
		margin, celsius int
		want            string
	}{{0, 87, "healthy"}, {-3, 31, "healthy"}, {-1, 88, "degraded, 0 temperature_limit inspect"}} {
		for _, ofMemory := range []bool{false, true} {
			m := newMachine(t, 1)
			s := &m.Samples[0]
			if ofMemory {
				s.MemoryTemperatureMarginCelsius, s.MemoryTemperatureCelsius = api.Some(c.margin), api.Some(c.celsius)
			} else {
				s.TemperatureMarginCelsius, s.TemperatureCelsius = api.Some(c.margin), api.Some(c.celsius)
			}
			m.poll(sustained).expect("healthy").poll(2).expect(c.want)
		}
	}
}

func TestCountersOfWear(t *testing.T) {
	m := newMachine(t, 1)
	s := &m.Samples[0]
	s.HardwareThermalSeconds, s.SoftwareThermalSeconds = api.Some(900.0), api.Some(7.0)
	s.LifetimeUncorrectedSRAMErrors, s.LifetimeCorrectedSRAMErrors = api.Some[uint64](2), api.Some[uint64](5000)
	m.poll(2).expect("healthy")
	s.HardwareThermalSeconds.Value += 3
	s.SoftwareThermalSeconds.Value += 50
	s.LifetimeCorrectedSRAMErrors.Value += 100
	m.skip(time.Minute).expect("healthy")
	s.PowerBrakeSeconds = api.Some(4.0)
	m.poll(1).expect("degraded, 0 frequent_slowdown inspect").skip(10 * time.Minute).expect("healthy")
	s.LifetimeUncorrectedSRAMErrors.Value++
	m.poll(1).expect("degraded, 0 sram_errors watch")
}

func TestAcceptance(t *testing.T) {
	display := func(g *api.GPU, s *api.Sample) {
		g.Name, g.ECC, s.Unavailable = api.Some("T400"), api.Optional[bool]{}, nil
	}
	for _, c := range []struct {
		change  change
		celsius []int
		want    string
	}{
		{limitedTo(630), []int{60, 62, 61, 75}, ""},
		{limitedTo(629), nil, "power_limit_low GPU-0"},
		{named("A100"), nil, "mixed_data_center_models "},
		{display, []int{85, 50, 51, 52}, ""},
		{limitedTo(700), []int{60, 62, 61, 81}, "hot_card GPU-3"},
		{limitedTo(700), []int{40, 42, 41, 65}, ""},
		{limitedTo(700), []int{60, 85}, ""},
	} {
		m := newSetMachine(t, 4).set(c.change, 0)
		burn := &api.Report{}
		for i, celsius := range c.celsius {
			burn.GPUs = append(burn.GPUs, api.GPUReport{Identity: m.GPUs[i].Identity, Load: api.Load{TemperatureCelsius: celsius}})
		}
		var got []string
		for _, f := range Acceptance(m.GPUs, m.Samples, burn, m.Time) {
			got = append(got, fmt.Sprint(f.Code, " ", f.UUID))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("at %v: got %q, want %q", c.celsius, got, c.want)
		}
	}
}

// BenchmarkAfterSnapshot is the rules' part in each poll of a sound node with old counts on every link.
func BenchmarkAfterSnapshot(b *testing.B) {
	m := newSetMachine(b, 8)
	old := api.ErrorCount{Kind: "crc"}
	for link := range 18 {
		old.Links = append(old.Links, api.LinkCount{Link: link, Count: 9})
	}
	for gpu := range m.Samples {
		m.setLinks(gpu, 18, 18)
		m.Samples[gpu].NVLinkErrors = api.Some([]api.ErrorCount{old})
		m.Samples[gpu].PCIeErrors = api.Some([]api.ErrorCount{{Kind: "bad_tlp", Count: 5}})
		m.Samples[gpu].OlderBySeconds = map[string]float64{"nvlink_errors": 2, "pcie_errors": 2}
	}
	m.poll(2)
	for b.Loop() {
		AfterSnapshot(m.findings, m.state, m.Snapshot)
	}
	b.ReportMetric(float64(len(encode(m.state))), "state-bytes")
}

func TestACounterThatFailedOnceHasNotRisen(t *testing.T) {
	m := newMachine(t, 1)
	s := &m.Samples[0]
	s.HardwareThermalSeconds = api.Some(0.0)
	s.PowerBrakeSeconds = api.Some(900.0)
	m.poll(2).expect("healthy")

	s.PowerBrakeSeconds = api.Optional[float64]{}
	s.Unavailable["power_brake_seconds"] = api.Failed
	m.poll(1)
	s.PowerBrakeSeconds = api.Some(900.0)
	delete(s.Unavailable, "power_brake_seconds")
	m.poll(1).expect("healthy")

	s.PowerBrakeSeconds.Value += 10
	m.poll(1).expect("degraded, 0 frequent_slowdown inspect")
}
