package simtest

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Boot gives the node a boot id and an empty kernel log. A new id is a reboot.
func (n *Node) Boot(id string) {
	n.T.Helper()
	n.Write("host/proc/sys/kernel/random/boot_id", id+"\n")
	n.Write("host/dev/kmsg", "")
	n.Sequence = 0
}

// Printk adds to the kernel log of a node that has booted, in one write.
func (n *Node) Printk(messages ...string) {
	n.T.Helper()
	var now unix.Timespec
	Check(n.T, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	n.PrintkAt(time.Duration(now.Nano()), messages...)
}

// PrintkAt is [Node.Printk], with records that are stamped at an uptime.
func (n *Node) PrintkAt(uptime time.Duration, messages ...string) {
	n.T.Helper()
	var text []byte
	for _, message := range messages {
		text = fmt.Appendf(text, "4,%d,%d,-;%s\n", n.Sequence, uptime.Microseconds(), message)
		n.Sequence++
	}
	log, err := os.OpenFile(n.Path("host/dev/kmsg"), os.O_WRONLY|os.O_APPEND, 0)
	Check(n.T, err)
	_, err = log.Write(text)
	Check(n.T, err)
	Check(n.T, log.Close())
}

// Plug puts an NVIDIA function of a class on the PCI bus. A GPU's class is 0x030200.
func (n *Node) Plug(address, class string) {
	n.T.Helper()
	n.Write("host/sys/bus/pci/devices/"+address+"/vendor", "0x10de\n")
	n.Write("host/sys/bus/pci/devices/"+address+"/class", class+"\n")
}

// A Port is a PCIe bridge. Its speed is in GT/s, and Trained is its link's width if that is not all of its own.
type Port struct {
	Speed, Width, Trained int
	// Vendor is by default Intel.
	Vendor string
}

// PlugBehind puts a GPU on the PCI bus below ports, of which the first is the CPU's and the last is its slot.
func (n *Node) PlugBehind(address string, ports ...Port) {
	n.T.Helper()
	dir := "host/sys/devices/" + strings.ReplaceAll(address, ":", "-")
	for i, p := range ports {
		dir += fmt.Sprintf("/ffff:%02x:00.0", i)
		n.Write(dir+"/vendor", cmp.Or(p.Vendor, "0x8086")+"\n")
		n.Write(dir+"/max_link_speed", fmt.Sprintf("%d.0 GT/s PCIe\n", p.Speed))
		n.Write(dir+"/max_link_width", fmt.Sprintln(p.Width))
		n.Write(dir+"/current_link_width", fmt.Sprintln(cmp.Or(p.Trained, p.Width)))
	}
	Check(n.T, os.MkdirAll(n.Path(dir+"/"+address), 0o755))
	Check(n.T, os.MkdirAll(n.Path("host/sys/bus/pci/devices"), 0o755))
	Check(n.T, os.Symlink(n.Path(dir+"/"+address), n.Path("host/sys/bus/pci/devices/"+address)))
	n.Plug(address, "0x030200")
}

// Slot is the PCI address that the simulator gives a GPU, without its function.
func Slot(gpu int) string {
	return fmt.Sprintf("0000:%02x:00", 0x1b+0x10*gpu)
}

// Xid is the driver's log line for an Xid on a GPU.
func Xid(gpu, number int) string {
	return fmt.Sprintf("NVRM: Xid (PCI:%s): %d, pid=4101, name=trainer, Ch 00000008", Slot(gpu), number)
}
