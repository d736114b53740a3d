package health

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// withPorts gives a machine of one card so many like ports, all up, with old counts.
func withPorts(t *testing.T, count int) *machine {
	m := newMachine(t, 1)
	for i := range count {
		a := host.Adapter{Name: fmt.Sprint("mlx5_", i), PCI: fmt.Sprintf("0000:a%d:00.0", i)}
		m.Network.Adapters = append(m.Network.Adapters, a)
		m.Network.Ports = append(m.Network.Ports, host.NetworkPort{
			NetworkPort: api.NetworkPort{Name: a.Name + "/1", Kind: host.InfiniBand, Model: "MT_1", Active: true, BitsPerSecond: 400e9},
			ID:          a.PCI + "/1", Counters: map[string]uint64{"link_downed": 40, "symbol_error": 60000},
		})
	}
	return m
}

// readHost lets time pass, and then judges a new reading of the ports and the hardware.
func (m *machine) readHost(after time.Duration) *machine {
	m.t.Helper()
	m.Time, m.Uptime = m.Time.Add(after), m.Uptime+after
	m.Network.Time, m.Hardware.EarlierTime, m.Hardware.Time = m.Time, m.Hardware.Time, m.Time
	for i := range m.Network.Ports {
		m.Network.Ports[i].Counted = m.Time
	}
	return m.poll(1)
}

func (m *machine) setPort(i int, isUp bool) *machine {
	m.t.Helper()
	p := &m.Network.Ports[i]
	p.Active, p.BitsPerSecond = isUp, 0
	if isUp {
		p.BitsPerSecond = 400e9
	}
	return m.readHost(time.Second)
}

func (m *machine) count(i int, name string, rise uint64) *machine {
	m.t.Helper()
	p := &m.Network.Ports[i]
	p.Counters = maps.Clone(p.Counters)
	p.Counters[name] += rise
	return m.readHost(time.Minute)
}

const portDown = "degraded, node network_port_down inspect"

func TestOnlyAPortThatWasUpIsDown(t *testing.T) {
	m := withPorts(t, 4).setPort(3, false).expect("healthy")
	m.setPort(1, false).expect(portDown).setPort(1, true).expect("healthy")
	m.setPort(1, false).setPort(2, false).expect(portDown + ", node network_port_down inspect")
	m.ack().readHost(time.Minute).expect("healthy")
	m.setPort(2, true).setPort(2, false).expect(portDown)
	m.reboot().readHost(time.Hour).expect("healthy")

	m = withPorts(t, 2)
	m.Network.Ports[0].Virtual = true
	m.readHost(0).setPort(0, false).expect("healthy")
}

func TestPortsMayComeAndGoInABoot(t *testing.T) {
	m := withPorts(t, 3)
	m.Uptime, m.ExpectNetworkPorts = time.Second, 3
	for range downsOfFlap {
		m.setPort(0, true).setPort(0, false).count(1, "symbol_error", 5000).expect("healthy")
	}
	m.readHost(host.StartupGrace).expect("degraded, node network_ports_missing inspect")
	m.setPort(0, true).expect("healthy")
}

func TestAPortThatLeavesTheList(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*machine)
		want   string
	}{
		"its adapter is gone":    {func(m *machine) { m.Network.Adapters = nil }, portDown},
		"it cannot be read":      {func(m *machine) { m.Network.Unread, m.ExpectNetworkPorts = 1, 1 }, "healthy"},
		"a pod has taken it":     {func(m *machine) { m.Network.Adapters[0].Name = "" }, "healthy"},
		"a container lacks it":   {func(m *machine) { m.Network.Adapters, m.Confined = nil, true }, "healthy"},
		"it is gone and ignored": {func(m *machine) { m.Network.Adapters, m.Hardware.Ignored = nil, host.Ignored{"mlx5_0"} }, "healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			m := withPorts(t, 1).readHost(0)
			m.Network.Ports = nil
			c.change(m)
			m.readHost(time.Second).expect(c.want)
		})
	}
	m := withPorts(t, 1).readHost(0).setPort(0, false)
	m.Network.Ports[0].Name = "ibp1/1"
	m.readHost(time.Second).expect(portDown).setPort(0, true).expect("healthy")
}

func TestASlowPortNeedsAMajorityLikeIt(t *testing.T) {
	m := withPorts(t, 3)
	m.Network.Ports[0].BitsPerSecond = 200e9
	m.readHost(0).expect("degraded, node network_port_slow inspect")
	m.Network.Ports[0].Model = "MT_2"
	m.readHost(0).expect("healthy")
	m.Network.Ports[0].Model, m.Network.Ports[1].Model = "MT_1", "MT_2"
	m.readHost(0).expect("healthy")
}

func TestFlapsAndErrorsExpire(t *testing.T) {
	const flapping = "degraded, node network_port_flapping inspect"
	m := withPorts(t, 1).readHost(0)
	m.setPort(0, false).setPort(0, true).count(0, "link_downed", 1).setPort(0, false).setPort(0, true).count(0, "link_downed", 1).expect("healthy")
	m.setPort(0, false).setPort(0, true).expect(flapping).readHost(flapWindow).expect("healthy")
	m.count(0, "link_downed", 3).expect(flapping).ack().readHost(time.Minute).expect("healthy").count(0, "link_downed", 1).expect(flapping)

	m = withPorts(t, 1).readHost(0).readHost(24*time.Hour).count(0, "symbol_error", 10).expect("healthy")
	m.count(0, "symbol_error", 500).expect("degraded, node network_port_errors inspect").readHost(burstExpiry).expect("healthy")
}

func TestANetworkFaultKeepsNoGPUFromAJob(t *testing.T) {
	m := withPorts(t, 1)
	m.Overrides, m.ExpectNetworkPorts = Overrides{codePortDown: critical, codeTooFewPorts: critical}, 1
	h := m.readHost(0).setPort(0, false).status()
	if objection := Objection(h, h.GPUs[0].Identity); h.Verdict != api.Unhealthy || objection != nil {
		t.Errorf("the node is %s, and a job is told %v", h.Verdict, objection)
	}
	// It must not hide what does keep them.
	m.DriverProblem = problem(api.ReasonDriverHung)
	h = m.status()
	if NodeObjection(h.Node) == nil {
		t.Errorf("a hung driver is no objection: %+v", h.Node)
	}
}
