package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// eccExtras count errors by where they were.
func eccExtras() (extras []Extra) {
	places := []struct {
		name     string
		location nvml.MemoryLocation
	}{
		{"device_memory", nvml.MEMORY_LOCATION_DEVICE_MEMORY}, {"dram", nvml.MEMORY_LOCATION_DRAM},
		{"register_file", nvml.MEMORY_LOCATION_REGISTER_FILE}, {"l1_cache", nvml.MEMORY_LOCATION_L1_CACHE},
		{"l2_cache", nvml.MEMORY_LOCATION_L2_CACHE}, {"texture_memory", nvml.MEMORY_LOCATION_TEXTURE_MEMORY},
		{"cbu", nvml.MEMORY_LOCATION_CBU}, {"sram", nvml.MEMORY_LOCATION_SRAM},
	}
	// Each is at the place of NVML's number for it.
	for kind, kindName := range []string{"corrected", "uncorrected"} {
		for span, spanName := range []string{"volatile", "aggregate"} {
			count := func(d nvml.Device, location nvml.MemoryLocation) (uint64, nvml.Return) {
				return d.GetMemoryErrorCounter(nvml.MemoryErrorType(kind), nvml.EccCounterType(span), location)
			}
			for _, place := range places {
				name := fmt.Sprintf("ecc.errors.%s.%s.%s", kindName, spanName, place.name)
				extras = append(extras, plainExtra(name, paced(name, func(c *Card) (uint64, error) {
					return get(c, "nvmlDeviceGetMemoryErrorCounter", func() (uint64, nvml.Return) { return count(c.handle, place.location) })
				})))
			}
		}
	}

	type status = nvml.EccSramErrorStatus
	sram := func(name string, part func(status) uint64) Extra {
		return plainExtra("ecc.errors.uncorrected."+name, derive(sramStatus(), part))
	}
	return append(extras,
		sram("volatile.sram.parity", func(s status) uint64 { return s.VolatileUncParity }),
		sram("volatile.sram.secded", func(s status) uint64 { return s.VolatileUncSecDed }),
		sram("aggregate.sram.parity", func(s status) uint64 { return s.AggregateUncParity }),
		sram("aggregate.sram.secded", func(s status) uint64 { return s.AggregateUncSecDed }),
		sram("aggregate.sram.l2", func(s status) uint64 { return s.AggregateUncBucketL2 }),
		sram("aggregate.sram.sm", func(s status) uint64 { return s.AggregateUncBucketSm }),
		sram("aggregate.sram.mcu", func(s status) uint64 { return s.AggregateUncBucketMcu }),
		sram("aggregate.sram.pcie", func(s status) uint64 { return s.AggregateUncBucketPcie }),
		sram("aggregate.sram.other", func(s status) uint64 { return s.AggregateUncBucketOther }),
	)
}

// repairExtras are about memory that has been taken out of use, or set apart.
func repairExtras() []Extra {
	type histogram = nvml.RowRemapperHistogramValues
	banks := call("nvmlDeviceGetRowRemapperHistogram", nvml.Device.GetRowRemapperHistogram)
	rows := call("nvmlDeviceGetRemappedRows_v2", nvml.Device.GetRemappedRows_v2)
	protected := func(name string, part func(nvml.Memory) uint64) Extra {
		memory := call("nvmlDeviceGetConfComputeProtectedMemoryUsage", nvml.Device.GetConfComputeProtectedMemoryUsage)
		return extra("protected_memory."+name, "MiB", "%d", derive(memory, func(m nvml.Memory) uint64 { return Mebibytes(part(m)) }))
	}
	return []Extra{
		plainExtra("retired_pages.single_bit_ecc.count retired_pages.sbe", field(nvml.FI_DEV_RETIRED_SBE)),
		plainExtra("retired_pages.double_bit.count retired_pages.dbe", field(nvml.FI_DEV_RETIRED_DBE)),
		plainExtra("remapped_rows.correctable_inactive", derive(rows, func(r nvml.RemappedRowsInfo_v2) uint32 { return r.CorrInactiveRemaps })),
		plainExtra("remapped_rows.uncorrectable_inactive", derive(rows, func(r nvml.RemappedRowsInfo_v2) uint32 { return r.UncInactiveRemaps })),
		plainExtra("remapped_rows.histogram.max", derive(banks, func(h histogram) uint32 { return h.Max })),
		plainExtra("remapped_rows.histogram.high", derive(banks, func(h histogram) uint32 { return h.High })),
		plainExtra("remapped_rows.histogram.partial", derive(banks, func(h histogram) uint32 { return h.Partial })),
		wordExtra("gpu_recovery_action", recentField(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION),
			"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset", "Recover IMEX Domain"),
		protected("total", func(m nvml.Memory) uint64 { return m.Total }),
		protected("used", func(m nvml.Memory) uint64 { return m.Used }),
		protected("free", func(m nvml.Memory) uint64 { return m.Free }),
	}
}

// Mebibytes rounds up, as nvidia-smi does.
func Mebibytes(bytes uint64) uint64 {
	return (bytes + 1<<20 - 1) >> 20
}
