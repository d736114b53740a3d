package health

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const adapterFailed = "mlx5_core 0000:a5:00.0: poll_health:800:(pid 0): device's health compromised - reached miss count"

// bridgeOf is the port above a GPU.
func bridgeOf(gpu int) string {
	return fmt.Sprintf("0000:%02x:01.0", 0x1a+0x10*gpu)
}

func fatalAt(address string) string {
	return "pcieport " + address + ": PCIe Bus Error: severity=Uncorrected (Fatal), type=Data Link Layer, (Receiver ID)"
}

// subjects lists the standing findings with what each is about.
func subjects(h api.Health) string {
	var all []string
	for _, f := range h.Findings {
		all = append(all, f.Component.Name+":"+f.Code)
	}
	h.Findings = nil
	all = append(all, strings.Fields(simtest.Findings(h))...)
	slices.Sort(all)
	return strings.Join(all, " ")
}

func awaitSubjects(n *simtest.Node, want ...string) {
	n.T.Helper()
	slices.Sort(want)
	n.AwaitHealth(fmt.Sprint("the findings are ", want), func(h api.Health) bool { return subjects(h) == strings.Join(want, " ") })
}

func TestTheDaemonNamesEachPartAtFault(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 3\ngpu * arch=61 sms=1")
	n.Configure("ignore_devices = ['mlx5_6']")
	for gpu := range 3 {
		n.PlugFunction(simtest.Slot(gpu)+".0", bridgeOf(gpu))
		n.Plug(simtest.Slot(gpu)+".0", "0x030200")
		n.SetAER(bridgeOf(gpu), 7000, 1, 0)
	}
	plugAdapters(n, 8)
	stall(n, simtest.PortDir("mlx5_6")+"/state")
	n.SetPort("mlx5_7", false)
	n.Write(simtest.PortDir("mlx5_2")+"/counters/symbol_error", "900")
	n.Write(simtest.PortDir("mlx5_3")+"/counters/link_downed", "9")
	n.SetDIMM(0, "A1", 40, 0)
	n.Serve()
	h := n.AwaitHealth("the ports are read", func(h api.Health) bool { return len(h.NetworkPorts) == 7 })
	simtest.Equal(t, "with old counts", string(h.Verdict)+subjects(h), "healthy")
	simtest.Equal(t, "an ignored adapter is read", strings.Contains(strings.Join(h.NotWatched, "\n"), "does not answer"), false)

	n.SetPort("mlx5_0", false)
	n.Write(simtest.PortDir("mlx5_1")+"/rate", "100 Gb/sec (1X NDR)")
	n.Write(simtest.PortDir("mlx5_2")+"/counters/symbol_error", "1900")
	n.Write(simtest.PortDir("mlx5_3")+"/counters/link_downed", "13")
	simtest.Check(t, os.Remove(n.Path("host/sys/class/infiniband/mlx5_4")))
	n.SetAER(bridgeOf(0), 8000, 1, 0)
	n.SetDIMM(0, "A1", 4000, 0)
	n.Printk(adapterFailed, strings.Replace(adapterFailed, "a5", "a6", 1), fatalAt("0000:77:00.0"),
		"DMAR: [DMA Read NO_PASID] Request device [2b:00.0] fault addr 0x1000 [fault reason 0x06] PTE Read access is not set")
	standing := []string{
		"mlx5_0/1:network_port_down", "mlx5_1/1:network_port_slow", "mlx5_2/1:network_port_errors", "mlx5_3/1:network_port_flapping", "mlx5_4/1:network_port_down",
		"0000:a5:00.0:network_adapter_failed", "A1:host_memory_correctable", "0:aer_correctable", "1:iommu_fault",
	}
	awaitSubjects(n, standing...)
	n.Expect(1, "unhealthy: network adapter 0000:a5:00.0: reboot", "status", "--format", "line")
	simtest.Holds(t, n.Expect(1, "gpud ack --component mlx5_0/1 --code network_port_down", "status"), "mlx5_0/1 a network port was up")
	simtest.Holds(t, n.Expect(0, "", "events"), "mlx5_0/1      finding_raised", "gpu 1         iommu_fault")
	simtest.Holds(t, n.Get("/metrics"),
		`code="network_port_down",component="mlx5_0/1",component_kind="network_port"`, `gpud_network_port_active{kind="infiniband",port="mlx5_0/1"} 0`,
		`gpud_network_port_errors_total{counter="symbol_error",kind="infiniband",port="mlx5_2/1"} 1900`,
		`gpud_pcie_aer_errors_total{pci_prefix="0000:1b:00",reporter="0000:1a:01.0",severity="correctable"} 8000`,
		`gpud_host_memory_errors_total{dimm="A1",severity="correctable"} 4000`)
	n.Expect(1, "", "report", "--redact", "--output", "page.html")
	simtest.Holds(t, n.Read("page.html"), "network port mlx5_0/1", "DIMM A1", "<th>mlx5_1/1</th><td>100 Gb/s</td>")
	n.Expect(0, "", "run", "--count", "3", "true")

	n.Printk(fatalAt(bridgeOf(2)))
	n.Expect(0, "network port mlx5_4/1", "ack", "--component", "mlx5_4/1")
	standing[slices.Index(standing, "mlx5_4/1:network_port_down")] = "2:aer_fatal"
	awaitSubjects(n, standing...)
	n.Expect(3, "a PCIe link had a fatal error", "select", "--gpu", "2")
}

func TestAPortIsFollowedWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	plugAdapters(n, 2)
	n.SetPort("mlx5_1", false)
	n.Expect(0, "Network: 1 of 2 ports active", "status", "--strict")
	n.SetPort("mlx5_0", false)
	n.Expect(1, "degraded: network port mlx5_0/1: inspect", "status", "--strict", "--format", "line")
	n.Expect(0, "Cleared", "ack", "--code", "network_port_down")
	n.Expect(0, "healthy", "status", "--strict")
}

// A check that had read the port would have kept that it was up.
func TestAJobsCommandsReadNoPort(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	plugAdapters(n, 1)
	n.Expect(0, "", "run", "true")
	n.Expect(0, "GPU-", "select")
	n.SetPort("mlx5_0", false)
	n.Expect(0, "healthy", "status", "--strict")

	n.SetDIMM(0, "A1", 0, 1)
	n.Write("host/sys/devices/system/edac/mc/mc0/ue_count", "1")
	n.Expect(3, "A1: the host's memory had an uncorrectable error", "select")
}

func TestVirtualFunctionsAreOnlyCounted(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	for i := range 2 {
		n.PlugAdapter(simtest.Adapter{Name: fmt.Sprint("mlx5_ib", i), PCI: fmt.Sprintf("010%d:00:00.0", i), Virtual: true})
	}
	n.Expect(0, "the ports of mlx5_ib0, mlx5_ib1: they are virtual functions", "status", "--strict")
	n.SetPort("mlx5_ib0", false)
	n.Expect(0, "healthy", "status", "--strict")
	n.Configure("expect_network_ports = 2")
	n.Expect(1, "found 1 active port of the 2 expected", "status", "--strict")
}

func TestTheSettingsOfDevicesAndCodesAreChecked(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	for setting, words := range map[string]string{
		"[finding_severity]\nnetwork_port_dwn = 'info'": "The nearest is network_port_down",
		"[finding_severity]\nexpect_gpus = 8":           "put other settings above it",
		"[finding_severity]\nxid_063 = 'info'":          "no finding has the code",
		"[finding_severity]\nslow = 'fatal'":            "there is no severity",
		"ignore_devices = 'mlx5_0'":                     "takes a list",
		"ignore_devices = ['mlx5_[0']":                  "as a device",
		"ignore_devices = ['0000:4g:00.0']":             "as a device",
	} {
		n.Configure(setting)
		n.Expect(2, words, "explain", "31")
	}
}

func TestARunFollowsTheSitesSeverities(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1\ngpu 0 arch=61 sms=1 pcie_percent=3")
	for _, c := range []struct{ severity, want string }{{"info", "healthy"}, {"critical", "unhealthy slow"}} {
		n.Configure("[finding_severity]", "slow = '"+c.severity+"'")
		expectOutcome(n, c.want, "selftest", "--only", "pcie")
		expectOutcome(n, c.want, "status")
	}
	n.Configure()
	expectOutcome(n, "degraded slow", "status")
}
