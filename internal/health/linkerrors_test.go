package health

import (
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

// newLinkedMachine has cards with 18 active NVLinks, which have had no error.
func newLinkedMachine(t failer, cards int) *machine {
	m := newMachine(t, cards)
	for gpu := range cards {
		m.setLinks(gpu, 18, 18)
		m.setNVLinkErrors(gpu, "crc", 0, 0)
	}
	return m
}

func (m *machine) setNVLinkErrors(gpu int, kind string, link int, count uint64) *machine {
	errors := api.ErrorCount{Kind: kind, Count: count}
	if count > 0 {
		errors.Links = []api.LinkCount{{Link: link, Count: count}}
	}
	m.Samples[gpu].NVLinkErrors = api.Some([]api.ErrorCount{errors})
	return m
}

// skip lets time pass in one poll.
func (m *machine) skip(d time.Duration) *machine {
	m.Time, m.Uptime = m.Time.Add(d), m.Uptime+d
	return m.poll(1)
}

func (m *machine) expectEvidence(want string) {
	m.t.Helper()
	if all := encode(m.status()); !strings.Contains(all, want) {
		m.t.Fatalf("no evidence has %q:\n%s", want, all)
	}
}

func TestNVLinkErrorsAreJudgedByTheirRise(t *testing.T) {
	for _, c := range []struct {
		kind     string
		from, to uint64
		want     string
	}{
		{"crc", 9000, 9000, ""},
		{"recovery", 7, 7, ""},
		{"crc", 9000, 9060, ""},
		{"crc", 9000, 9061, "link 5: crc errors rose by 61; the limit is 60 a minute"},
		{"crc", 0, 60, ""},
		{"effective", 0, 61, "link 5: effective errors rose by 61"},
		{"recovery", 0, 1, "link 5: recovery errors rose by 1"},
		{"symbol", 3, 4, "link 5: symbol errors rose by 1"},
		{"recovery", 7, 2, ""},
	} {
		m := newLinkedMachine(t, 2).setNVLinkErrors(1, c.kind, 5, c.from).poll(2).expect("healthy")
		m.setNVLinkErrors(1, c.kind, 5, c.to).poll(1)
		if c.want == "" {
			m.expect("healthy")
			continue
		}
		m.expect("degraded, 1 nvlink_errors inspect").expectEvidence(c.want)
		m.skip(9 * time.Minute).expect("degraded, 1 nvlink_errors inspect").skip(time.Minute).expect("healthy")
	}
}

func TestErrorsOfTrainingAreNoFault(t *testing.T) {
	highRate := api.Some([]api.BitErrorRate{{Kind: "effective", Link: 2, Rate: 1e-9}})
	for name, begin := range map[string]func(*machine){
		"a boot":  func(m *machine) { m.Uptime = time.Minute },
		"a reset": func(m *machine) { m.poll(2).reset(0) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newLinkedMachine(t, 2)
			begin(m)
			m.Samples[1].NVLinkBitErrorRates = highRate
			m.Samples[1].FabricHealthMask = api.Some[uint64](0xa9)
			for round := range uint64(4) {
				m.setLinks(1, 0, 18)
				m.poll(1).setLinks(1, 18, 18)
				m.setNVLinkErrors(1, "recovery", 2, round+1).poll(1).expect("healthy")
			}
			m.Samples[1].NVLinkBitErrorRates = api.Some([]api.BitErrorRate{{Kind: "effective"}})
			m.Samples[1].FabricHealthMask = api.Some[uint64](0xaa)
			// This rise may be from before the links had settled.
			m.setNVLinkErrors(1, "recovery", 2, 9).skip(6 * time.Minute).poll(2).expect("healthy")
			m.setNVLinkErrors(1, "recovery", 2, 10).poll(1).expect("degraded, 1 nvlink_errors inspect")
		})
	}
}

func TestALinkThatComesUpLateBringsOldCounts(t *testing.T) {
	m := newLinkedMachine(t, 1)
	m.setLinks(0, 17, 18)
	m.poll(2).setLinks(0, 18, 18)
	m.setNVLinkErrors(0, "recovery", 17, 4).poll(3).expect("healthy")
}

func TestLinksUnderMIGAreNoFault(t *testing.T) {
	m := newLinkedMachine(t, 1).poll(1)
	m.GPUs[0].MIG = api.Some(true)
	m.Samples[0].FabricHealthMask = api.Some[uint64](0x5aa)
	for round := range uint64(4) {
		m.setLinks(0, 0, 18)
		m.poll(1).setLinks(0, 18, 18)
		m.setNVLinkErrors(0, "recovery", 0, round).poll(2).expect("healthy, 0 no_mig_instances none")
	}
}

func TestTheStateHoldsOnlyCountersThatAreNotZero(t *testing.T) {
	m := newLinkedMachine(t, 1).poll(1)
	size := len(m.state.Rates)
	m.setNVLinkErrors(0, "crc", 3, 1).poll(1)
	if len(m.state.Rates) != size+1 || size != 1 {
		t.Errorf("it had %d entries, and has %v", size, m.state.Rates)
	}
	m.setNVLinkErrors(0, "crc", 3, 0).poll(1)
	if len(m.state.Rates) != size {
		t.Errorf("a counter that was cleared is left in %v", m.state.Rates)
	}
}

func TestBitErrorRates(t *testing.T) {
	m := newLinkedMachine(t, 1)
	for _, c := range []struct {
		rate float64
		want string
	}{{0, "healthy"}, {1e-12, "healthy"}, {2e-12, "degraded, 0 nvlink_bit_error_rate inspect"}, {15e-238, "healthy"}} {
		m.Samples[0].NVLinkBitErrorRates = api.Some([]api.BitErrorRate{{Kind: "symbol", Link: 4, Rate: c.rate}})
		m.poll(1).expect(c.want)
	}
}

func TestFlaps(t *testing.T) {
	flap := func(m *machine) *machine {
		m.setLinks(0, 17, 18)
		m.poll(1).setLinks(0, 18, 18)
		return m.poll(1)
	}
	m := newLinkedMachine(t, 1).poll(1)
	for range 4 {
		flap(m).expect("healthy").skip(31 * time.Minute)
	}
	flap(m).expect("healthy")
	flap(m).expect("degraded, 0 nvlink_flapping inspect").expectEvidence("in an hour: link 17")
	for range 2 * downsOfFlap {
		flap(m)
	}
	if downTimes := m.state.Cards["GPU-0"].LinkDowns[17]; len(downTimes) != downsOfFlap {
		t.Errorf("the state holds %d downTimes", len(downTimes))
	}
	m.skip(time.Hour).expect("healthy")
}

func TestFabricHealthMask(t *testing.T) {
	for mask, want := range map[uint64]string{
		0x80: "", 0xaa: "", 0x11aa: "", 0x21aa: "",
		0xa9: "bandwidth is degraded", 0x9a: "a route is unhealthy", 0x5aa: "too few NVLinks", 0xfaa: "misconfiguration 15",
	} {
		m := newLinkedMachine(t, 1)
		m.Samples[0].FabricHealthMask = api.Some(mask)
		m.poll(1)
		if want == "" {
			m.poll(20).expect("healthy")
		} else {
			m.expect("degraded, 0 fabric_unhealthy inspect").expectEvidence(want)
		}
	}
	// A recovery is a fault only if it lasts.
	for _, mask := range []uint64{0xa6, 0x6a} {
		m := newLinkedMachine(t, 1)
		m.Samples[0].FabricHealthMask = api.Some(mask)
		m.poll(10).expect("healthy").poll(1).expect("degraded, 0 fabric_unhealthy inspect")
	}
}

func TestPCIeErrors(t *testing.T) {
	for _, c := range []struct {
		kind string
		rise uint64
		want string
	}{
		{"fatal", 0, "healthy"},
		{"bad_tlp", 31, "healthy"},
		{"bad_tlp", 32, "degraded, 0 pcie_link_errors inspect"},
		{"non_fatal", 1, "degraded, 0 pcie_link_errors inspect"},
		{"fatal", 1, "unhealthy, 0 pcie_link_fatal reset-gpu"},
	} {
		m := newMachine(t, 1)
		set := func(count uint64) *machine {
			m.Samples[0].PCIeErrors = api.Some([]api.ErrorCount{{Kind: c.kind, Count: count}})
			return m
		}
		set(500).poll(2).expect("healthy")
		set(500 + c.rise).poll(1).expect(c.want)
		if c.kind == "fatal" {
			m.skip(time.Hour).expect(c.want)
		}
		// The reset itself takes the link down.
		m.reset(0)
		set(600).poll(3).expect("healthy")
	}
}

func TestAnAcknowledgementAcceptsNoFurtherFatalError(t *testing.T) {
	m := newMachine(t, 1)
	for count, want := range []string{"healthy", "unhealthy, 0 pcie_link_fatal reset-gpu", "unhealthy, 0 pcie_link_fatal reset-gpu"} {
		m.Samples[0].PCIeErrors = api.Some([]api.ErrorCount{{Kind: "fatal", Count: uint64(count)}})
		m.poll(1).expect(want).ack().poll(2).expect("healthy")
	}
}

func TestPCIeLinkUnderLoad(t *testing.T) {
	const slow = "degraded, 0 pcie_link_slow inspect"
	for _, c := range []struct {
		name                               string
		generation, width, slot, othersAre int
		utilization, state                 int
		want                               string
	}{
		{"at rest", 1, 16, 16, 16, 0, 0, "healthy"},
		{"drawing a desktop", 1, 16, 16, 16, 70, 8, "healthy"},
		{"at its best", 5, 16, 16, 16, 99, 0, "healthy"},
		{"faster than its host is said to be", 6, 16, 0, 16, 99, 0, "healthy"},
		{"in a slot of 8 lanes", 5, 8, 8, 16, 99, 0, "healthy"},
		{"as narrow as its like, in a hidden slot", 5, 8, 0, 8, 99, 0, "healthy"},
		{"narrower than its like, in a hidden slot", 5, 8, 0, 16, 99, 0, slow},
		{"narrower than its slot", 5, 8, 16, 8, 99, 0, slow},
		{"slow", 3, 16, 0, 16, 99, 2, slow},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t, 3)
			for i := range m.Samples {
				m.Samples[i].PCIeWidth = api.Some(c.othersAre)
			}
			s := &m.Samples[0]
			s.PCIeGeneration, s.PCIeWidth = api.Some(c.generation), api.Some(c.width)
			if c.slot > 0 {
				s.SlotPCIeGeneration, s.SlotPCIeWidth = api.Some(5), api.Some(c.slot)
			}
			s.UtilizationPercent, s.PerformanceState = api.Some(c.utilization), api.Some(c.state)
			m.poll(sustained - 1).expect("healthy").poll(1).expect(c.want)

			// Rest cures nothing.
			s.UtilizationPercent, s.PCIeGeneration = api.Some(0), api.Some(1)
			m.poll(3).expect(c.want)
			s.PCIeGeneration, s.PCIeWidth = api.Some(5), api.Some(16)
			m.poll(1).expect("healthy")
		})
	}
}
