package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PCIDevice is an NVIDIA GPU or NVSwitch as the kernel sees it, whatever the driver makes of it.
type PCIDevice struct {
	// Address is as in "0000:3b:00.0".
	Address string
	// Driver is the module that holds the device, as "nvidia" or "vfio-pci". It is empty if none does.
	Driver string
	Switch bool
}

// CountGPUs counts the cards that the driver has to start. It asks the driver's folder first, since a server's whole bus takes milliseconds to read.
func CountGPUs() (count int) {
	if entries, err := os.ReadDir(Path("sys/bus/pci/drivers/nvidia")); err == nil {
		for _, entry := range entries {
			if strings.Contains(entry.Name(), ":") {
				count++
			}
		}
		return count
	}
	return len(slices.DeleteFunc(PCIDevices(), func(d PCIDevice) bool { return d.Switch }))
}

// PCIDevices lists them by address. It reads only what the kernel has cached, so it wakes no card.
func PCIDevices() (devices []PCIDevice) {
	const nvidia, vga, compute, bridge = "0x10de", "0x0300", "0x0302", "0x0680"
	root := Path("sys/bus/pci/devices")
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if read(dir+"/vendor") != nvidia {
			continue
		}
		if _, err := os.Lstat(dir + "/physfn"); err == nil {
			continue // a virtual function is a part of a card
		}
		class := read(dir + "/class")
		device := PCIDevice{Address: entry.Name(), Switch: strings.HasPrefix(class, bridge)}
		if driver, err := os.Readlink(dir + "/driver"); err == nil {
			device.Driver = filepath.Base(driver)
		}
		if device.Switch || strings.HasPrefix(class, vga) || strings.HasPrefix(class, compute) {
			devices = append(devices, device)
		}
	}
	return devices
}
