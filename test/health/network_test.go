package health

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// plugAdapters gives a node so many like adapters, from mlx5_0 at 0000:a0:00.0.
func plugAdapters(n *simtest.Node, count int) {
	for i := range count {
		n.PlugAdapter(simtest.Adapter{Name: fmt.Sprint("mlx5_", i), PCI: fmt.Sprintf("0000:a%d:00.0", i)})
	}
}

// stall makes each read of a file wait for ever, as a sick adapter's firmware does for a minute.
func stall(n *simtest.Node, name string) {
	simtest.Check(n.T, syscall.Mkfifo(n.Path("fifo"), 0o644))
	simtest.Check(n.T, os.Rename(n.Path("fifo"), n.Path(name)))
}

func TestPortsAreListed(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	plugAdapters(n, 1)
	n.PlugAdapter(simtest.Adapter{Name: "mlx5_1", PCI: "0000:a1:00.0", Kind: "roce", Model: "MT_1", Uncabled: true})
	n.PlugAdapter(simtest.Adapter{Name: "mlx5_2", PCI: "0000:a2:00.0", Kind: "roce", Interface: "eth0"})
	n.RouteThrough("eth0")
	n.PlugAdapter(simtest.Adapter{Name: "mlx5_3", PCI: "0000:a0:00.2", Virtual: true})
	n.PlugAdapter(simtest.Adapter{Name: "rdmap0", PCI: "0000:a4:00.0", Kind: "efa", Gigabits: 100})
	want := []api.NetworkPort{
		{Name: "mlx5_0/1", Kind: "infiniband", PCI: "0000:a0:00.0", Model: "MT_0000000838", Active: true, BitsPerSecond: 400e9},
		{Name: "mlx5_1/1", Kind: "roce", PCI: "0000:a1:00.0", Model: "MT_1"},
		{Name: "rdmap0/1", Kind: "efa", PCI: "0000:a4:00.0", Active: true, BitsPerSecond: 100e9},
	}
	check := func(where string, got []api.NetworkPort) {
		if !slices.Equal(got, want) {
			t.Errorf("%s lists %+v", where, got)
		}
	}
	h := simtest.RunJSON[api.Health](n, 0, "status", "--strict")
	check("a local status", h.NetworkPorts)
	simtest.Holds(t, strings.Join(h.NotWatched, "\n"), "the ports of mlx5_2: they carry the default route")
	check("a run", simtest.RunJSON[api.Report](n, 0, "selftest", "--only", "pcie").NetworkPorts)
	n.Serve()
	check("the daemon", n.AwaitHealth("the ports are read", func(h api.Health) bool { return h.NetworkPorts != nil }).NetworkPorts)
}

func TestAnAdapterThatDoesNotAnswerStallsNothing(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	plugAdapters(n, 2)
	stall(n, simtest.PortDir("mlx5_0")+"/state")
	const gap = "network adapter mlx5_0: it does not answer"
	h := simtest.RunJSON[api.Health](n, 0, "status", "--strict")
	simtest.Holds(t, strings.Join(h.NotWatched, "\n"), gap)
	simtest.Equal(t, "the ports that answer", len(h.NetworkPorts), 1)

	n.Serve()
	n.SetPort("mlx5_1", false)
	h = n.AwaitHealth("the other port is still read", func(h api.Health) bool { return len(h.NetworkPorts) == 1 && !h.NetworkPorts[0].Active })
	simtest.Holds(t, strings.Join(h.NotWatched, "\n"), gap)
	n.StopDaemon(syscall.SIGTERM)
}
