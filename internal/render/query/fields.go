package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// Field is one column.
type Field struct {
	// Names holds the name in the heading, and then its aliases.
	Names []string
	Unit  string
	// Own marks a field that nvidia-smi does not have.
	Own bool
	// key is the JSON key of the value that it shows.
	key  string
	live bool
	text func(*Row) string
	// bare is set where nvidia-smi writes N/A without brackets.
	bare bool
}

// Fields lists them all. It is a function so that other commands do not pay to build it.
func Fields() []Field {
	return slices.Concat(attributeFields(), liveFields(), clockReasonFields())
}

func attribute(names, unit, key string, text func(*Row) string) Field {
	return Field{Names: strings.Fields(names), Unit: unit, key: key, text: text}
}

func live(names, unit, key string, text func(*Row) string) Field {
	return Field{Names: strings.Fields(names), Unit: unit, key: key, text: text, live: true}
}

func own(f Field) Field {
	f.Own = true
	return f
}

func bare(f Field) Field {
	f.bare = true
	return f
}

func attributeFields() []Field {
	return []Field{
		attribute("index", "", "index", func(r *Row) string { return strconv.Itoa(r.GPU.Index) }),
		attribute("count", "", "count", func(r *Row) string { return strconv.Itoa(r.count) }),
		attribute("name gpu_name", "", "name", func(r *Row) string { return r.GPU.Name.Value }),
		attribute("uuid gpu_uuid", "", "uuid", func(r *Row) string { return string(r.GPU.UUID) }),
		attribute("serial gpu_serial", "", "serial", func(r *Row) string { return r.GPU.Serial.Value }),
		attribute("driver_version", "", "driver_version", func(r *Row) string { return r.GPU.DriverVersion.Value }),
		attribute("vbios_version", "", "vbios", func(r *Row) string { return r.GPU.VBIOS.Value }),
		attribute("compute_cap", "", "compute_capability", func(r *Row) string { return r.GPU.ComputeCapability.Value }),
		attribute("compute_mode", "", "compute_mode", func(r *Row) string { return titled(string(r.GPU.ComputeMode.Value), "_") }),
		attribute("pci.bus_id gpu_bus_id", "", "pci", func(r *Row) string { return pci(r, "%08[1]X:%02[2]X:%02[3]X.0") }),
		attribute("pci.domain", "", "pci", func(r *Row) string { return pci(r, "0x%04[1]X") }),
		attribute("pci.bus", "", "pci", func(r *Row) string { return pci(r, "0x%02[2]X") }),
		attribute("pci.device", "", "pci", func(r *Row) string { return pci(r, "0x%02[3]X") }),
		attribute("pcie.link.gen.max", "", "max_pcie_generation", func(r *Row) string { return number(r.GPU.MaxPCIeGeneration) }),
		attribute("pcie.link.gen.gpumax", "", "card_max_pcie_generation", func(r *Row) string { return number(r.GPU.CardMaxPCIeGeneration) }),
		attribute("pcie.link.width.max", "", "max_pcie_width", func(r *Row) string { return number(r.GPU.MaxPCIeWidth) }),
		attribute("memory.total", "MiB", "memory_bytes", func(r *Row) string { return mebibytes(r.GPU.MemoryBytes) }),
		attribute("clocks.max.sm", "MHz", "max_sm_clock_mhz", func(r *Row) string { return number(r.GPU.MaxSMClockMHz) }),
		attribute("clocks.max.memory clocks.max.mem", "MHz", "max_memory_clock_mhz", func(r *Row) string { return number(r.GPU.MaxMemoryClockMHz) }),
		attribute("ecc.mode.current", "", "ecc", func(r *Row) string { return enabled(r.GPU.ECC) }),
		attribute("ecc.mode.pending", "", "pending_ecc", func(r *Row) string { return enabled(r.GPU.PendingECC) }),
		attribute("mig.mode.current", "", "mig", func(r *Row) string { return enabled(r.GPU.MIG) }),
		attribute("mig.mode.pending", "", "pending_mig", func(r *Row) string { return enabled(r.GPU.PendingMIG) }),

		own(attribute("minor_number", "", "minor_number", func(r *Row) string { return number(r.GPU.MinorNumber) })),
	}
}

func liveFields() []Field {
	return []Field{
		live("timestamp", "", "time", func(r *Row) string { return r.Sample.Time.Local().Format("2006/01/02 15:04:05.000") }),
		live("memory.used", "MiB", "memory_used_bytes", func(r *Row) string { return mebibytes(r.Sample.MemoryUsedBytes) }),
		live("memory.free", "MiB", "memory_free_bytes", func(r *Row) string { return mebibytes(r.Sample.MemoryFreeBytes) }),
		live("memory.reserved", "MiB", "memory_reserved_bytes", func(r *Row) string { return mebibytes(r.Sample.MemoryReservedBytes) }),
		live("utilization.gpu", "%", "utilization_percent", func(r *Row) string { return number(r.Sample.UtilizationPercent) }),
		live("utilization.memory", "%", "memory_utilization_percent", func(r *Row) string { return number(r.Sample.MemoryUtilizationPercent) }),
		live("temperature.gpu", "", "temperature_celsius", func(r *Row) string { return number(r.Sample.TemperatureCelsius) }),
		bare(live("temperature.memory", "", "memory_temperature_celsius", func(r *Row) string { return number(r.Sample.MemoryTemperatureCelsius) })),
		live("fan.speed", "%", "fan_percent", func(r *Row) string { return number(r.Sample.FanPercent) }),
		live("power.draw", "W", "power_watts", func(r *Row) string { return hundredths(r.Sample.PowerWatts) }),
		live("power.limit", "W", "configured_power_limit_watts", func(r *Row) string { return hundredths(r.Sample.ConfiguredPowerLimitWatts) }),
		live("enforced.power.limit", "W", "power_limit_watts", func(r *Row) string { return hundredths(r.Sample.PowerLimitWatts) }),
		live("pstate", "", "performance_state", func(r *Row) string { return "P" + number(r.Sample.PerformanceState) }),
		live("clocks.current.graphics clocks.gr", "MHz", "graphics_clock_mhz", func(r *Row) string { return number(r.Sample.GraphicsClockMHz) }),
		live("clocks.current.sm clocks.sm", "MHz", "sm_clock_mhz", func(r *Row) string { return number(r.Sample.SMClockMHz) }),
		live("clocks.current.memory clocks.mem", "MHz", "memory_clock_mhz", func(r *Row) string { return number(r.Sample.MemoryClockMHz) }),
		live("ecc.errors.corrected.volatile.total", "", "corrected_ecc_errors", func(r *Row) string { return number(r.Sample.CorrectedECCErrors) }),
		live("ecc.errors.uncorrected.volatile.total", "", "uncorrected_ecc_errors", func(r *Row) string { return number(r.Sample.UncorrectedECCErrors) }),
		live("ecc.errors.corrected.aggregate.total", "", "lifetime_corrected_ecc_errors", func(r *Row) string { return number(r.Sample.LifetimeCorrectedECCErrors) }),
		live("ecc.errors.uncorrected.aggregate.total", "", "lifetime_uncorrected_ecc_errors", func(r *Row) string { return number(r.Sample.LifetimeUncorrectedECCErrors) }),
		live("remapped_rows.correctable remapped_rows.sbe", "", "correctable_remapped_rows", func(r *Row) string { return number(r.Sample.CorrectableRemappedRows) }),
		live("remapped_rows.uncorrectable remapped_rows.dbe", "", "uncorrectable_remapped_rows", func(r *Row) string { return number(r.Sample.UncorrectableRemappedRows) }),
		live("remapped_rows.pending", "", "row_remap_pending", func(r *Row) string { return either(r.Sample.RowRemapPending.Value, "Yes", "No") }),
		live("remapped_rows.failure", "", "row_remap_failed", func(r *Row) string { return either(r.Sample.RowRemapFailed.Value, "Yes", "No") }),
		live("pcie.link.gen.current", "", "pcie_generation", func(r *Row) string { return number(r.Sample.PCIeGeneration) }),
		live("pcie.link.gen.gpucurrent", "", "pcie_generation", func(r *Row) string { return number(r.Sample.PCIeGeneration) }),
		live("pcie.link.width.current", "", "pcie_width", func(r *Row) string { return number(r.Sample.PCIeWidth) }),
		bare(live("fabric.state", "", "fabric_state", func(r *Row) string { return titled(r.Sample.FabricState.Value, " ") })),
		bare(live("fabric.status", "", "fabric_status", func(r *Row) string {
			return either(r.Sample.FabricStatus.Value == 0, "Success", "NVML error "+number(r.Sample.FabricStatus))
		})),
		live("persistence_mode", "", "persistence_mode", func(r *Row) string { return enabled(r.Sample.PersistenceMode) }),
		live("display_active", "", "display_active", func(r *Row) string { return enabled(r.Sample.DisplayActive) }),

		own(live("sample.age", "s", "age_seconds", func(r *Row) string { return hundredths(api.Some(r.Sample.AgeSeconds)) })),
		own(live("energy.total", "J", "energy_joules", func(r *Row) string { return hundredths(r.Sample.EnergyJoules) })),
		own(live("pcie.replays", "", "pcie_replays", func(r *Row) string { return number(r.Sample.PCIeReplays) })),
		own(live("nvlink.count", "", "nvlinks", func(r *Row) string { return strconv.Itoa(len(r.Sample.NVLinks.Value)) })),
		own(live("nvlink.active", "", "nvlinks", activeLinks)),
		own(live("processes.count", "", "processes", processCount)),
	}
}

func clockReasonFields() []Field {
	reason := func(name string, text func(mask uint64) string) Field {
		return live("clocks_event_reasons."+name+" clocks_throttle_reasons."+name, "", "throttling_mask",
			func(r *Row) string { return text(r.Sample.ThrottlingMask.Value) })
	}
	fields := []Field{reason("active", func(mask uint64) string { return fmt.Sprintf("0x%016X", mask) })}
	for bit, name := range []string{
		"gpu_idle", "applications_clocks_setting", "sw_power_cap", "hw_slowdown", "sync_boost",
		"sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown",
	} {
		fields = append(fields, reason(name, func(mask uint64) string { return either(mask>>bit&1 != 0, "Active", "Not Active") }))
	}
	return fields
}
