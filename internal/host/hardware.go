package host

import (
	"slices"
	"time"
)

// Hardware is what the kernel itself keeps of the GPUs' and adapters' PCIe links, and of the
// host's memory. Reading it touches no device. Its zero value says that it has not been read.
type Hardware struct {
	Time time.Time
	// EarlierTime is that of the daemon's reading before this one.
	EarlierTime time.Time
	Ignored     Ignored
	// Adapters is not to be trusted if AdaptersErr is set.
	Adapters    []Adapter
	AdaptersErr error
	Devices     []Device
	DIMMs       []DIMM
	// MemoryErr is why some or all of the memory's errors are not known.
	MemoryErr error
}

// ReadHardware takes the result of [PCIDevices], and the adapters of the last reading, if there was one.
func ReadHardware(nvidia []PCIDevice, ignored Ignored, earlier []Adapter) Hardware {
	h := Hardware{Time: time.Now(), Ignored: ignored}
	h.Adapters, h.AdaptersErr = listAdapters(ignored, earlier)
	links := linkReader{ignored: ignored, read: map[string]Link{}}
	for _, d := range nvidia {
		if !d.Switch && !ignored.Has(d.Address) {
			h.Devices = append(h.Devices, links.device(d.Address, true))
		}
	}
	for _, a := range h.Adapters {
		if a.PCI != "" && a.Excluded == "" && !slices.ContainsFunc(h.Devices, func(d Device) bool { return d.Address == a.PCI }) {
			h.Devices = append(h.Devices, links.device(a.PCI, false))
		}
	}
	h.DIMMs, h.MemoryErr = readDIMMs()
	return h
}
