package nvml

import (
	"errors"
	"math"
	"reflect"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// Process is a user of a GPU. Its id may belong to another namespace.
type Process struct {
	PID   int
	Bytes api.Optional[uint64]
}

// Usage says who is using a GPU.
type Usage struct {
	// Compute includes MPS clients.
	Compute, Graphics []Process
	// ComputeUnknown is set if the driver would not list compute processes.
	ComputeUnknown api.Absence
	Display        bool

	TotalBytes uint64
	UsedBytes  api.Optional[uint64]
	// UsedIncludesReserved is set by old drivers, which count their own memory as used.
	UsedIncludesReserved bool
	// FreeBytes is known if UsedBytes is.
	FreeBytes uint64
}

// Usage takes a fresh look at who is using the card.
func (c *Card) Usage() Usage {
	var u Usage
	var err error
	if u.Compute, err = c.processes("nvmlDeviceGetComputeRunningProcesses"); err != nil {
		u.ComputeUnknown = absenceOf(err)
	}
	clients, _ := c.processes("nvmlDeviceGetMPSComputeRunningProcesses")
	u.Compute = append(u.Compute, clients...)
	u.Graphics, _ = c.processes("nvmlDeviceGetGraphicsRunningProcesses")
	display, _ := get(c, "nvmlDeviceGetDisplayActive", c.whole().handle.GetDisplayActive)
	u.Display = display == nvml.FEATURE_ENABLED
	if m, err := c.memory(); err == nil {
		u.TotalBytes, u.UsedBytes, u.UsedIncludesReserved = m.total, api.Some(m.used), !m.reserved.Valid
		u.FreeBytes = m.free
	}
	return u
}

// DrawsGraphics reports whether someone may be looking at what this GPU draws.
func (u Usage) DrawsGraphics() bool {
	return u.Display || len(u.Graphics) > 0
}

type memoryInfo struct {
	total, used, free uint64
	reserved          api.Optional[uint64]
}

func (c *Card) memory() (memoryInfo, error) {
	m, err := get(c, "nvmlDeviceGetMemoryInfo_v2", c.handle.GetMemoryInfo_v2)
	if err == nil {
		return memoryInfo{m.Total, m.Used, m.Free, api.Some(m.Reserved)}, nil
	}
	old, err := get(c, "nvmlDeviceGetMemoryInfo", c.handle.GetMemoryInfo)
	return memoryInfo{total: old.Total, used: old.Used, free: old.Free}, err
}

// processes calls the library directly. go-nvml would choose _v3 and a buffer
// that just fits, and some R535 drivers write larger records through _v3.
func (c *Card) processes(function string) ([]Process, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	symbol := function + "_v2"
	f, ok := c.session.library.Lookup(symbol)
	if !ok {
		symbol = function + "_v3"
		f, _ = c.session.library.Lookup(symbol)
	}
	for room := 64; ; room *= 8 {
		records, err := get(c, symbol, func() ([]nvml.ProcessInfo_v2, nvml.Return) {
			count, buffer := uint32(room), make([]nvml.ProcessInfo_v2, 2*room)
			handle := reflect.ValueOf(c.handle).Field(0).Pointer()
			code := f.Call(handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&buffer[0])))
			return buffer[:min(int(count), room)], nvml.Return(code)
		})
		if errors.Is(err, nvml.ERROR_INSUFFICIENT_SIZE) && room < 1<<15 {
			continue
		}
		list := make([]Process, len(records))
		for i, r := range records {
			list[i].PID = int(r.Pid)
			if r.UsedGpuMemory != math.MaxUint64 {
				list[i].Bytes = api.Some(r.UsedGpuMemory)
			}
		}
		return list, err
	}
}
