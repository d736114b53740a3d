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
	h := readDevices(nvidia, earlier, linkReader{ignored: ignored, read: map[string]Link{}})
	h.DIMMs, h.MemoryErr = readDIMMs()
	return h
}

// ReadHardwareBriefly is for the start of a job. It leaves out the counts of PCIe errors and,
// unless the memory has had an uncorrectable error, its modules. Those are hundreds of files.
func ReadHardwareBriefly(nvidia []PCIDevice, ignored Ignored) Hardware {
	h := readDevices(nvidia, nil, linkReader{ignored: ignored})
	if hasUncorrectableMemory() {
		h.DIMMs, h.MemoryErr = readDIMMs()
	}
	return h
}

func readDevices(nvidia []PCIDevice, earlier []Adapter, links linkReader) Hardware {
	ignored := links.ignored
	h := Hardware{Time: time.Now(), Ignored: ignored}
	h.Adapters, h.AdaptersErr = listAdapters(ignored, earlier)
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
	return h
}
