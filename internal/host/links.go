package host

import (
	"slices"
	"strconv"
	"strings"
)

// A PCIePort is a bridge between a device and the CPU. What the kernel does not say of it is zero.
type PCIePort struct {
	// MaxGeneration and MaxWidth are the best that it can do, and Width is what its link has now.
	MaxGeneration, MaxWidth, Width int
	// Emulated marks a hypervisor's port, which need not be like the real one.
	Emulated bool
}

// PortsAbove lists the ports on the way from a device to the CPU, starting with its slot.
// Each switch gives two. A virtual machine may show none.
func PortsAbove(address string) (ports []PCIePort) {
	bridges, _ := bridgesAbove(deviceDir(address))
	// Those of QEMU, VMware, Amazon, Google and Microsoft, and the switch that QEMU imitates.
	emulators := []string{"0x1b36", "0x15ad", "0x1d0f", "0x1ae0", "0x1414", "0x104c"}
	generations := []string{"2.5", "5", "8", "16", "32", "64", "128"} // in GT/s
	for _, dir := range bridges {
		speed, _, _ := strings.Cut(read(dir+"/max_link_speed"), " ")
		port := PCIePort{
			MaxGeneration: slices.Index(generations, strings.TrimSuffix(speed, ".0")) + 1,
			Emulated:      slices.Contains(emulators, read(dir+"/vendor")),
		}
		port.MaxWidth = readWidth(dir + "/max_link_width")
		port.Width = readWidth(dir + "/current_link_width")
		ports = append(ports, port)
	}
	return ports
}

// readWidth gives 0 for a width that PCIe does not have, such as the kernel's 255 for an unknown one.
func readWidth(path string) int {
	width, _ := strconv.Atoi(read(path))
	if !slices.Contains([]int{1, 2, 4, 8, 12, 16, 32}, width) {
		return 0
	}
	return width
}
