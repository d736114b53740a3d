package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status"
)

func TestTopoShowsRoutesAndNearestPorts(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 5", "gpu 0 nvlinks=1,1,0 nvlink_ends=1,1,1", "gpu 1 nvlinks=1,1,0 nvlink_ends=0,0,0",
		"gpu 2 pcie_switch=0", "gpu 3 pcie_switch=0 link_width=8", "gpu 4 numa_node=1")
	const root, upstream = "0000:10:01.0", "0000:11:00.0"
	for gpu, bridges := range [][]string{
		{root, upstream, "0000:12:00.0"},
		{root, upstream, "0000:12:02.0", "0000:20:00.0", "0000:21:00.0"},
		{"0000:10:03.0"},
		{"0000:40:01.0"},
		{"0000:50:01.0"},
	} {
		dir := n.PlugFunction(simtest.Slot(gpu)+".0", bridges...)
		n.Write(dir+"/numa_node", fmt.Sprint(gpu/4))
	}
	for i, a := range []simtest.Adapter{
		{Name: "mlx5_0", PCI: "0000:13:00.0", Bridges: []string{root, upstream, "0000:12:01.0"}},
		{Name: "mlx5_1", PCI: "0000:13:00.1", Bridges: []string{root, upstream, "0000:12:01.0"}},
		{Name: "mlx5_2", PCI: "0000:51:00.0", Bridges: []string{"0000:50:02.0"}, Uncabled: true},
	} {
		n.PlugAdapter(a)
		n.Write("host/sys/bus/pci/devices/"+a.PCI+"/numa_node", fmt.Sprint(i/2))
	}

	simtest.Equal(t, "the table", n.Expect(0, "", "topo"), strings.TrimLeft(`
GPU  0     1     2     3     4    NUMA  CPUS  NEAREST PORT
0    -     NV2   NODE  NODE  SYS  0     0-63  mlx5_0/1, mlx5_1/1 (PIX)
1    NV2   -     NODE  NODE  SYS  0     0-63  mlx5_0/1, mlx5_1/1 (PXB)
2    NODE  NODE  -     PIX   SYS  0     0-63  mlx5_0/1, mlx5_1/1 (PHB)
3    NODE  NODE  PIX   -     SYS  0     0-63  mlx5_0/1, mlx5_1/1 (NODE)
4    SYS   SYS   SYS   SYS   -    1     0-63  mlx5_0/1, mlx5_1/1 (SYS)

NV#   over # NVLinks
PIX   through one PCIe switch
PXB   through several PCIe switches
PHB   through a host bridge
NODE  between the host bridges of one NUMA node
SYS   between NUMA nodes
`, "\n"))
	routes := simtest.RunJSON[status.Topology](n, 0, "topo").GPUs[1].Routes
	simtest.Equal(t, "gpu 1's routes", fmt.Sprint(routes), "[{0 NV2 5e+10} {2 NODE 6.3008e+10} {3 NODE 3.1504e+10} {4 SYS 6.3008e+10}]")
	simtest.Equal(t, "calls of CUDA", len(n.Calls("cu")), 0)
}

func TestTopoSaysWhatItCouldNotRead(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 3", "call nvmlDeviceGetEccMode gpu=1 return=15")
	simtest.Holds(t, n.Expect(1, "gpu 1: the GPU is lost", "topo"), "0    -     ?  NODE", "not known")
	n.SetScenario("gpus 2", "call nvmlDeviceGetP2PStatus crash")
	n.Expect(3, "Not all routes could be read", "topo")
}

func TestTheMatrixIsShownAsTextAndAsAHeatMap(t *testing.T) {
	t.Parallel()
	n := peerNode(t, 3, switched, "gpu 0 slow_peers=1")
	simtest.Holds(t, n.Expect(0, "", "selftest", "--only", "peer", "--verbose"), "1     40.0 NV4 slow  -              80.0 NV4\n")

	saved := n.Expect(0, "", "selftest", "--only", "peer", "--json")
	n.Write("saved.json", strings.Replace(saved, `"NV4"`, `"<b>"`, 1))
	page := n.Expect(0, "", "report", "--output", "-", n.Path("saved.json"))
	cells := regexp.MustCompile(`<td class="shade\d[^"]*`).FindAllString(page, -1)
	simtest.Equal(t, "the cells", strings.ReplaceAll(strings.Join(cells, ","), `<td class="`, ""), "shade4 marked warn,shade8,shade4 marked warn,shade8,shade8,shade8")
	simtest.Holds(t, page, "&lt;b&gt;, slow", "40% of the 100 GB/s that its route carries")
}
