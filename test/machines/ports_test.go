package machines

import (
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// A row is some like adapters.
type row struct {
	count int
	simtest.Adapter
}

// adapters follows each machine's specification. The first interface that is named carries the default route.
var adapters = map[string][]row{
	"h100x8": {
		{8, simtest.Adapter{}},
		{1, simtest.Adapter{Kind: "roce", Model: "MT_0000000834", Gigabits: 100, Interface: "eth0"}},
		{1, simtest.Adapter{Model: "MT_0000000834", Gigabits: 200}},
		{2, simtest.Adapter{Model: "MT_0000000834", Gigabits: 10, Uncabled: true}},
	},
	"gb200x4": {
		{4, simtest.Adapter{}},
		{1, simtest.Adapter{Kind: "roce", Model: "MT_0000000884", Gigabits: 200, Interface: "eth0"}},
		{3, simtest.Adapter{Kind: "roce", Model: "MT_0000000884", Gigabits: 40, Uncabled: true}},
		{4, simtest.Adapter{Kind: "roce", Virtual: true, Uncabled: true}},
	},
	"cloud-a100": {{1, simtest.Adapter{Kind: "roce", Gigabits: 40, Virtual: true, Interface: "eth0"}}, {1, simtest.Adapter{Gigabits: 200, Virtual: true}}},
	"aws-p5":     {{32, simtest.Adapter{Kind: "efa", Gigabits: 100}}},
}

// plugAdapters gives each its old counts, and returns the names of those that have a cable.
func plugAdapters(n *simtest.Node, machine string) (cabled []string) {
	number := 0
	for _, r := range adapters[machine] {
		for range r.count {
			a := r.Adapter
			a.Name = fmt.Sprint("rdma", number)
			a.PCI = fmt.Sprintf("0001:%02x:00.0", number)
			number++
			n.PlugAdapter(a)
			n.SetAER(a.PCI, 412, 1, 0)
			counters := []string{"counters/link_downed", "counters/symbol_error", "counters/port_rcv_errors"}
			if a.Kind == "efa" {
				counters = []string{"hw_counters/rx_drops"}
			}
			for _, counter := range counters {
				n.Write(simtest.PortDir(a.Name)+"/"+counter, "255\n")
			}
			if a.Interface != "" {
				n.RouteThrough(a.Interface)
			}
			if !a.Uncabled {
				cabled = append(cabled, a.Name)
			}
		}
	}
	if cabled != nil {
		n.SetDIMM(0, "CPU0_DIMM_A1", 1800, 0)
	}
	return cabled
}

func TestPortsThatAreStillComingUpAreNoFault(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Configure("expect_network_ports = 9")
	n.Write("host/proc/uptime", "40.00 1.00")
	cabled := plugAdapters(n, "h100x8")
	n.Serve()
	for _, isUp := range []bool{true, false, true, false, true, false} {
		for _, name := range cabled {
			n.SetPort(name, isUp)
		}
		n.AwaitHealth("the ports have changed", func(h api.Health) bool { return len(h.NetworkPorts) > 0 && h.NetworkPorts[0].Active == isUp })
	}
	n.Expect(0, "five minutes from the boot", "status", "--strict")
	simtest.Equal(t, "findings", len(n.Events(api.EventFindingRaised)), 0)
}
