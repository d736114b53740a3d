package host

import (
	"os"
	"path/filepath"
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
