package simtest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Adapter is a network card's function, with one port.
type Adapter struct {
	// Name is as in "mlx5_0", and PCI as in "0000:41:00.0".
	Name, PCI string
	// Kind is "infiniband", which is the default, "roce" or "efa".
	Kind string
	// Model is the board's id. By default all have the same one.
	Model string
	// Gigabits is by default 400.
	Gigabits int
	Uncabled bool
	// Virtual makes it a virtual function, as a guest sees one.
	Virtual bool
	// Interface names its network interface, if it has one.
	Interface string
	// Bridges lists the addresses of those above it, the CPU's first.
	Bridges []string
}

// PlugAdapter puts an adapter on the PCI bus and in /sys/class/infiniband. Its port's name is Name + "/1".
func (n *Node) PlugAdapter(a Adapter) {
	n.T.Helper()
	dir := n.PlugFunction(a.PCI, a.Bridges...)
	vendor, device, layer := "0x15b3", "0x1021", "InfiniBand"
	switch a.Kind {
	case "roce":
		layer = "Ethernet"
	case "efa":
		vendor, device, layer = "0x1d0f", "0xefa1", "Unknown"
	}
	if a.Virtual {
		device = "0x101e"
	}
	n.Write(dir+"/vendor", vendor+"\n")
	n.Write(dir+"/device", device+"\n")
	n.Write(dir+"/class", "0x020700\n")
	if a.Interface != "" {
		n.Write(dir+"/net/"+a.Interface+"/carrier", "1\n")
		n.link(dir+"/net/"+a.Interface+"/device", dir)
		n.link("host/sys/class/net/"+a.Interface, dir+"/net/"+a.Interface)
	}

	own := dir + "/infiniband/" + a.Name
	if a.Kind != "efa" {
		n.Write(own+"/board_id", cmp.Or(a.Model, "MT_0000000838")+"\n")
	}
	n.Write(own+"/ports/1/link_layer", layer+"\n")
	n.Write(own+"/ports/1/rate", fmt.Sprintf("%d Gb/sec (4X NDR)\n", cmp.Or(a.Gigabits, 400)))
	n.writePortState(own+"/ports/1", !a.Uncabled)
	n.link(own+"/device", dir)
	n.link("host/sys/class/infiniband/"+a.Name, own)
}

// PortDir is the directory of an adapter's port, as [Node.Write] takes it.
func PortDir(adapter string) string {
	return "host/sys/class/infiniband/" + adapter + "/ports/1"
}

// SetPort brings an adapter's port up or down.
func (n *Node) SetPort(adapter string, isUp bool) {
	n.T.Helper()
	n.writePortState(PortDir(adapter), isUp)
}

func (n *Node) writePortState(dir string, isUp bool) {
	n.T.Helper()
	state, physical := "1: DOWN", "2: Polling"
	if isUp {
		state, physical = "4: ACTIVE", "5: LinkUp"
	}
	n.Write(dir+"/phys_state", physical+"\n")
	n.Write(dir+"/state", state+"\n")
}

// RouteThrough gives an interface the default route, which makes its port the management port.
func (n *Node) RouteThrough(name string) {
	n.T.Helper()
	n.Write("host/proc/1/net/route", "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"+
		name+"\t00000000\t0100000A\t0003\t0\t0\t100\t00000000\t0\t0\t0\n")
}

// PlugFunction makes the directory of a PCI function beneath bridges, the CPU's first, and
// returns it. Functions may share bridges. For a GPU, call [Node.Plug] afterwards.
func (n *Node) PlugFunction(address string, bridges ...string) (dir string) {
	n.T.Helper()
	path := slices.Concat(bridges, []string{address})
	dir = "host/sys/devices/pci" + path[0][:strings.LastIndex(path[0], ":")]
	for _, function := range path {
		dir += "/" + function
		Check(n.T, os.MkdirAll(n.Path(dir), 0o755))
		n.link("host/sys/bus/pci/devices/"+function, dir)
	}
	return dir
}

// link makes a relative symbolic link, as sysfs has them, unless it is there.
func (n *Node) link(name, target string) {
	n.T.Helper()
	// The kernel's go up to a common parent and name the target, even if that is their own directory's parent.
	parent, err := filepath.Rel(filepath.Dir(name), filepath.Dir(target))
	Check(n.T, err)
	Check(n.T, os.MkdirAll(filepath.Dir(n.Path(name)), 0o755))
	if err := os.Symlink(parent+"/"+filepath.Base(target), n.Path(name)); !os.IsExist(err) {
		Check(n.T, err)
	}
}

// SetAER gives a PCI function its counts of errors.
func (n *Node) SetAER(address string, correctable, nonFatal, fatal int) {
	n.T.Helper()
	dir := "host/sys/bus/pci/devices/" + address
	n.Write(dir+"/aer_dev_correctable", fmt.Sprintf("RxErr 0\nBadTLP %d\nTOTAL_ERR_COR %[1]d\n", correctable))
	n.Write(dir+"/aer_dev_nonfatal", fmt.Sprintf("Undefined 0\nUnsupReq %d\nTOTAL_ERR_NONFATAL %[1]d\n", nonFatal))
	n.Write(dir+"/aer_dev_fatal", fmt.Sprintf("Undefined 0\nDLP %d\nTOTAL_ERR_FATAL %[1]d\n", fatal))
}

// SetDIMM gives a module of the host's first memory controller its label and its counts of errors.
func (n *Node) SetDIMM(index int, label string, correctable, uncorrectable int) {
	n.T.Helper()
	dir := fmt.Sprint("host/sys/devices/system/edac/mc/mc0/dimm", index)
	n.Write(dir+"/dimm_label", label+"\n")
	n.Write(dir+"/dimm_ce_count", fmt.Sprintln(correctable))
	n.Write(dir+"/dimm_ue_count", fmt.Sprintln(uncorrectable))
}
