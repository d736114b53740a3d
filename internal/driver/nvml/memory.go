package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

// SmallestContext is about the least memory that a CUDA process holds.
const SmallestContext = 256 << 20

type memoryInfo struct {
	total, used, free uint64
	// reserved is unknown to an old driver, which counts it as used.
	reserved api.Optional[uint64]
}

func (c *Card) memory() (memoryInfo, error) {
	m, err := get(c, "nvmlDeviceGetMemoryInfo_v2", c.handle.GetMemoryInfo_v2)
	if err == nil {
		return memoryInfo{m.Total, m.Used, m.Free, api.Some(m.Reserved)}, nil
	}
	old, err := get(c, "nvmlDeviceGetMemoryInfo", c.handle.GetMemoryInfo)
	return memoryInfo{total: old.Total, used: old.Used, free: old.Free}, err
}

// MemoryBytes returns the size of the memory.
func (c *Card) MemoryBytes() (uint64, error) {
	m, err := c.memory()
	return m.total, err
}

// UncorrectedECC counts the uncorrectable memory errors since the driver loaded.
func (c *Card) UncorrectedECC() (uint64, error) {
	return c.eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
}

func (c *Card) eccErrors(kind nvml.MemoryErrorType, span nvml.EccCounterType) (uint64, error) {
	return get(c, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) { return c.whole().handle.GetTotalEccErrors(kind, span) })
}

func eccErrors(kind nvml.MemoryErrorType, span nvml.EccCounterType) getter[uint64] {
	return paced(fmt.Sprint("ecc errors ", kind, span), func(c *Card) (uint64, error) { return c.eccErrors(kind, span) })
}

type remappedRows struct {
	correctable, uncorrectable int
	pending, failed            bool
}

func remappedRowsOf(device nvml.Device) (r remappedRows, code nvml.Return) {
	r.correctable, r.uncorrectable, r.pending, r.failed, code = device.GetRemappedRows()
	return r, code
}
