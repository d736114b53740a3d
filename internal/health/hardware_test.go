package health

import (
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

const sharedBridge = "0000:01:00.0"

// withHardware has two cards and an adapter. The second card and the adapter share a bridge. All hold old counts.
func withHardware(t *testing.T) *machine {
	m := newMachine(t, 2)
	link := func(address string) host.Link {
		return host.Link{Address: address, Correctable: api.Some[uint64](9000), NonFatal: api.Some[uint64](2), Fatal: api.Some[uint64](0)}
	}
	m.Hardware.Devices = []host.Device{
		{Address: "0000:10:00.0", IsGPU: true, Links: []host.Link{link("0000:10:00.0"), link("0000:0f:00.0")}, SMMU: "smmu.1"},
		{Address: "0000:20:00.0", IsGPU: true, Links: []host.Link{link("0000:20:00.0"), link(sharedBridge)}},
		{Address: "0000:a0:00.0", Links: []host.Link{link("0000:a0:00.0"), link(sharedBridge)}},
	}
	m.Hardware.Adapters = []host.Adapter{{PCI: "0000:a0:00.0"}, {PCI: "0000:a1:00.0", Excluded: host.AsManagement}}
	m.Hardware.DIMMs = []host.DIMM{{Name: "A1", Correctable: 9000}, {Name: "A2"}}
	return m
}

func (m *machine) logHost(e api.Event) *machine {
	e.Count, e.FirstSeen, e.LastSeen = 1, api.Some(m.Time), api.Some(m.Time)
	for _, e := range m.Locate([]api.Event{e}) {
		if e, isOurs := Attribute(e, m.Snapshot); isOurs {
			m.findings = AfterEvent(m.findings, e, m.Overrides)
		}
	}
	return m
}

func TestALineIsBlamedOnWhatIsBeneath(t *testing.T) {
	for _, c := range []struct {
		event api.Event
		want  string
	}{
		{api.Event{Kind: api.EventPCIeFatal, Device: "0000:0f:00.0"}, "unhealthy, 0 aer_fatal reboot"},
		{api.Event{Kind: api.EventPCIeFatal, Device: sharedBridge}, "unhealthy, node aer_fatal reboot, 1 aer_fatal reboot"},
		{api.Event{Kind: api.EventPCIeNonFatal, Device: "0000:20:00.1"}, "degraded, 1 aer_non_fatal inspect"},
		{api.Event{Kind: api.EventPCIeFatal, Device: "0000:77:00.0"}, "healthy"},
		{api.Event{Kind: api.EventPCIeCorrectable, Device: "0000:10:00.0", PerMinute: 30}, "healthy"},
		{api.Event{Kind: api.EventPCIeCorrectable, Device: "0000:10:00.0", PerMinute: 36}, "degraded, 0 aer_correctable inspect"},
		{api.Event{Kind: api.EventIOMMUFault, Device: "smmu.1/10:00.0"}, "degraded, 0 iommu_fault inspect"},
		{api.Event{Kind: api.EventIOMMUFault, Device: "smmu.2/10:00.0"}, "healthy"},
		{api.Event{Kind: api.EventIOMMUFault, Device: sharedBridge}, "healthy"},
		{api.Event{Kind: api.EventIOMMUFault, Device: "0000:a0:00.0"}, "healthy"},
		{api.Event{Kind: api.EventAdapterFailed, Device: "0000:a7:00.0"}, "unhealthy, node network_adapter_failed reboot"},
		{api.Event{Kind: api.EventAdapterFailed, Device: "0000:a1:00.0"}, "healthy"},
	} {
		t.Run(string(c.event.Kind)+" "+c.event.Device, func(t *testing.T) {
			withHardware(t).readHost(0).logHost(c.event).readHost(time.Minute).expect(c.want)
		})
	}
	m := withHardware(t)
	m.Hardware.Devices = nil
	m.logHost(api.Event{Kind: api.EventPCIeFatal, Device: "0000:20:00.0"}).poll(1).expect("unhealthy, 1 aer_fatal reboot")
}

func TestCountsAreJudgedByTheirRise(t *testing.T) {
	m := withHardware(t).readHost(0).expect("healthy")
	bridge := &m.Hardware.Devices[0].Links[1]
	bridge.Correctable.Value += maxAERPerMinute
	m.Hardware.DIMMs[0].Correctable += maxDIMMErrorsPerMinute / 2
	m.readHost(time.Minute).expect("healthy")
	for _, c := range []struct {
		count *uint64
		want  string
	}{
		{&bridge.Correctable.Value, "degraded, 0 aer_correctable inspect"},
		{&bridge.NonFatal.Value, "degraded, 0 aer_non_fatal inspect"},
		{&bridge.Fatal.Value, "unhealthy, 0 aer_fatal reboot"},
		{&m.Hardware.DIMMs[0].Correctable, "degraded, node host_memory_correctable inspect"},
		{&m.Hardware.DIMMs[1].Uncorrectable, "unhealthy, node host_memory_uncorrectable replace"},
		{&m.Hardware.DIMMs[1].Uncorrectable, "unhealthy, node host_memory_uncorrectable replace"},
	} {
		*c.count += 500
		m.readHost(time.Minute).expect(c.want).ack().readHost(time.Minute).expect("healthy")
	}

	m = withHardware(t)
	m.Hardware.Devices[0].Links[0].Fatal.Value = 1
	m.readHost(0).expect("degraded, 0 aer_fatal inspect")
}

func TestNonFatalErrorsOfTheBootAreNoFault(t *testing.T) {
	line := api.Event{Kind: api.EventPCIeNonFatal, Device: "0000:10:00.0"}
	m := withHardware(t)
	count := &m.Hardware.Devices[0].Links[0].NonFatal.Value
	m.Uptime = 10 * time.Second
	m.readHost(0).logHost(line).expect("healthy")
	*count++
	m.readHost(4 * time.Minute).expect("healthy")
	*count++ // before the five minutes are over, but read after them
	m.readHost(time.Minute).expect("healthy")

	*count++
	m.readHost(time.Minute).expect("degraded, 0 aer_non_fatal inspect")
	m.ack().logHost(line).expect("degraded, 0 aer_non_fatal inspect")
}

func TestAShortStormEnds(t *testing.T) {
	storm := api.Event{Kind: api.EventPCIeCorrectable, Device: "0000:10:00.0", PerMinute: 36}
	m := withHardware(t)
	m.Uptime = time.Minute
	m.readHost(0).logHost(storm).readHost(time.Minute).expect("healthy")

	m = withHardware(t).readHost(0).logHost(storm)
	m.readHost(time.Hour).expect("degraded, 0 aer_correctable inspect")
	m.readHost(stormOverAfter).expect("healthy")
}

func TestAnErrorThatWasLoggedAndAcknowledgedIsNotCountedAgain(t *testing.T) {
	m := withHardware(t).readHost(0)
	m.logHost(api.Event{Kind: api.EventHostMemoryUncorrectable, Component: api.Component{Kind: api.ComponentDIMM, Name: "A2"}})
	m.logHost(api.Event{Kind: api.EventHostMemoryUncorrectable, Component: api.Component{Kind: api.ComponentDIMM, Name: "unknown"}})
	f := m.expect("unhealthy, node host_memory_uncorrectable replace").status().Findings[0]
	if f.Component.Name != "A2" || strings.Contains(f.Advice, "Drain the GPU") {
		t.Errorf("got %+v", f)
	}
	m.Hardware.DIMMs[1].Uncorrectable++
	m.ack().readHost(time.Minute).expect("healthy")
}

func TestEveryCodeCanBeOverriddenAndRestored(t *testing.T) {
	for _, code := range Codes() {
		for _, severity := range []api.Severity{info, warning, critical} {
			was := api.Finding{Diagnosis: ruleOf(code).after(0)}
			findings := []api.Finding{was}
			Overrides{code: severity}.ApplyToFindings(findings)
			if f := findings[0]; f.Severity != severity || severity == critical && !stronger(f.Action, restartJob) || severity == info && strings.Contains(f.Advice, "Drain") {
				t.Errorf("%s as %s is %+v", code, severity, f)
			}
			Overrides{}.ApplyToFindings(findings)
			if encode(findings[0]) != encode(was) {
				t.Errorf("%s stays %+v", code, findings[0])
			}
		}
	}
}

func TestAnOverrideHoldsStill(t *testing.T) {
	m := newMachine(t, 1)
	m.Samples[0].RowRemapFailed = api.Some(true)
	m.Overrides = Overrides{codeRemapFailed: info}
	first := encode(m.poll(1).expect("healthy, 0 row_remap_failed watch").findings)
	if later := encode(m.poll(3).findings); later != first {
		t.Errorf("each sample would be news:\n%s\n%s", first, later)
	}
	m.Overrides = nil
	m.poll(1).expect("unhealthy, 0 row_remap_failed replace")
}
