package nvml

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// table has a row for each live value. "Adding a reading" in docs/architecture.md says what else a new one takes.
func table() []Reading {
	return slices.Concat(cardRows(), activityRows(), linkRows(), wearRows())
}

func cardRows() []Reading {
	// Readings that share a getter cost one call.
	memory := memoryUse()
	utilization := utilizationRates()
	reasons := paced("clock reasons", (*Card).clockReasons)
	enforcedWatts := paced("power limit", (*Card).limitWatts)
	rows := call("nvmlDeviceGetRemappedRows", remappedRowsOf)

	return []Reading{
		{
			Key: "memory_used_bytes", Unit: Bytes, Help: "Memory in use, apart from what the driver reserves.",
			Metric: "gpud_gpu_memory_used_bytes", DCGM: "DCGM_FI_DEV_FB_USED", Query: "memory.used", Brief: true, PerInstance: true,
			get: derive(memory, func(m memoryInfo) uint64 { return m.used }),
		},
		{
			Key: "memory_free_bytes", Unit: Bytes, Help: "Free memory.",
			Metric: "gpud_gpu_memory_free_bytes", DCGM: "DCGM_FI_DEV_FB_FREE", Query: "memory.free", Brief: true, PerInstance: true,
			get: derive(memory, func(m memoryInfo) uint64 { return m.free }),
		},
		{
			Key: "memory_reserved_bytes", Unit: Bytes, Help: "Memory that the driver reserves.",
			Metric: "gpud_gpu_memory_reserved_bytes", DCGM: "DCGM_FI_DEV_FB_RESERVED", Query: "memory.reserved", Brief: true, PerInstance: true,
			get: derive(memory.onlyIf(func(m memoryInfo) bool { return m.reserved.Valid }), func(m memoryInfo) uint64 { return m.reserved.Value }),
		},
		{
			Key: "processes", Unit: Count, Help: "The processes that use the card.",
			Metric: "gpud_gpu_processes", Query: "processes.count", Own: true, Brief: true, PerInstance: true,
			get: processes(), number: countProcesses,
		},
		{
			Key: "utilization_percent", Unit: Percent, Help: "The share of time in which a kernel ran.",
			Metric: "gpud_gpu_utilization_ratio", DCGM: "DCGM_FI_DEV_GPU_UTIL", Query: "utilization.gpu", Brief: true,
			get: derive(utilization, func(u nvml.Utilization) uint32 { return u.Gpu }),
		},
		{
			Key: "memory_utilization_percent", Unit: Percent, Help: "The share of time in which memory was read or written.",
			Metric: "gpud_gpu_memory_utilization_ratio", DCGM: "DCGM_FI_DEV_MEM_COPY_UTIL", Query: "utilization.memory",
			get: derive(utilization, func(u nvml.Utilization) uint32 { return u.Memory }),
		},
		{
			Key: "persistence_mode", Unit: Enabled, Help: "1 in persistence mode.",
			Metric: "gpud_gpu_persistence_enabled", Query: "persistence_mode",
			get: derive(call("nvmlDeviceGetPersistenceMode", nvml.Device.GetPersistenceMode), isEnabled),
		},
		{
			Key: "display_active", Unit: Enabled, Help: "1 if the card drives a display.",
			Metric: "gpud_gpu_display_active", Query: "display_active", Brief: true,
			get: derive(callAt(steady, "nvmlDeviceGetDisplayActive", nvml.Device.GetDisplayActive), isEnabled),
		},

		{
			Key: "temperature_celsius", Unit: Celsius, Help: "The temperature of the GPU.",
			Metric: "gpud_gpu_temperature_celsius", DCGM: "DCGM_FI_DEV_GPU_TEMP", Query: "temperature.gpu",
			get: gpuCelsius(),
		},
		{
			Key: "memory_temperature_celsius", Unit: Celsius, Help: "The temperature of its memory.",
			Metric: "gpud_gpu_memory_temperature_celsius", DCGM: "DCGM_FI_DEV_MEMORY_TEMP", Query: "temperature.memory", Bare: true,
			get: memoryCelsius(),
		},
		{
			Key: "fan_percent", Unit: Percent, Help: "The fan's intended share of its full speed.",
			Metric: "gpud_gpu_fan_speed_ratio", Query: "fan.speed",
			get: call("nvmlDeviceGetFanSpeed", nvml.Device.GetFanSpeed),
		},
		{
			Key: "power_watts", Unit: Watts, Help: "The power drawn.",
			Metric: "gpud_gpu_power_watts", DCGM: "DCGM_FI_DEV_POWER_USAGE", Query: "power.draw",
			get: paced("power", (*Card).watts),
		},
		{
			Key: "power_limit_watts", Unit: Watts, Help: "The power limit in force.",
			Metric: "gpud_gpu_power_limit_watts", Query: "enforced.power.limit gpu.power.current_limit", Brief: true,
			get: enforcedWatts,
		},
		{
			Key: "configured_power_limit_watts", Unit: Watts, Help: "The power limit that was set.",
			Metric: "gpud_gpu_configured_power_limit_watts", DCGM: "DCGM_FI_DEV_POWER_MGMT_LIMIT", Query: "power.limit gpu.power.requested_limit",
			get: configuredWatts(enforcedWatts),
		},
		{
			Key: "default_power_limit_watts", Unit: Watts, Help: "The power limit that the card starts with.",
			Metric: "gpud_gpu_default_power_limit_watts", Query: "power.default_limit gpu.power.default_limit", Brief: true,
			get: pacedAt(hourly, "default power limit", (*Card).DefaultLimitWatts),
		},
		{
			Key: "energy_joules", Unit: Joules, Help: "Energy used since the driver loaded.",
			Metric: "gpud_gpu_energy_joules_total", DCGM: "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", Query: "energy.total", Own: true,
			get: derive(call("nvmlDeviceGetTotalEnergyConsumption", nvml.Device.GetTotalEnergyConsumption), fromMilli),
		},

		{
			Key: "performance_state", Unit: PState, Help: "The performance state, from 0, the fastest, to 15.",
			Metric: "gpud_gpu_performance_state", Query: "pstate",
			get: call("nvmlDeviceGetPerformanceState", nvml.Device.GetPerformanceState).onlyIf(func(p nvml.Pstates) bool { return p != nvml.PSTATE_UNKNOWN }),
		},
		{
			Key: "graphics_clock_mhz", Unit: Megahertz, Help: "The graphics clock.",
			Metric: "gpud_gpu_graphics_clock_hertz", Query: "clocks.current.graphics clocks.gr",
			get: clock(nvml.CLOCK_GRAPHICS),
		},
		{
			Key: "sm_clock_mhz", Unit: Megahertz, Help: "The clock of the SMs.",
			Metric: "gpud_gpu_sm_clock_hertz", DCGM: "DCGM_FI_DEV_SM_CLOCK", Query: "clocks.current.sm clocks.sm",
			get: clock(nvml.CLOCK_SM),
		},
		{
			Key: "memory_clock_mhz", Unit: Megahertz, Help: "The memory clock.",
			Metric: "gpud_gpu_memory_clock_hertz", DCGM: "DCGM_FI_DEV_MEM_CLOCK", Query: "clocks.current.memory clocks.mem",
			get: clock(nvml.CLOCK_MEM),
		},

		{
			Key: "corrected_ecc_errors", Unit: Count, Help: "ECC errors since the driver loaded.",
			Metric: "gpud_gpu_ecc_errors_total", Kind: "correctable", DCGM: "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL",
			Query: "ecc.errors.corrected.volatile.total", Brief: true,
			get: eccErrors(nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC),
		},
		{
			Key: "uncorrected_ecc_errors", Unit: Count, Help: "ECC errors since the driver loaded.",
			Metric: "gpud_gpu_ecc_errors_total", Kind: "uncorrectable", DCGM: "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL",
			Query: "ecc.errors.uncorrected.volatile.total", Watch: "ECC errors", Brief: true,
			get: eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC),
		},
		{
			Key: "lifetime_corrected_ecc_errors", Unit: Count, Help: "ECC errors in the card's life.",
			Metric: "gpud_gpu_lifetime_ecc_errors_total", Kind: "correctable", DCGM: "DCGM_FI_DEV_ECC_SBE_AGG_TOTAL",
			Query: "ecc.errors.corrected.aggregate.total", Brief: true,
			get: eccErrors(nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC),
		},
		{
			Key: "lifetime_uncorrected_ecc_errors", Unit: Count, Help: "ECC errors in the card's life.",
			Metric: "gpud_gpu_lifetime_ecc_errors_total", Kind: "uncorrectable", DCGM: "DCGM_FI_DEV_ECC_DBE_AGG_TOTAL",
			Query: "ecc.errors.uncorrected.aggregate.total", Brief: true,
			get: eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC),
		},
		{
			Key: "correctable_remapped_rows", Unit: Count, Help: "Rows of memory remapped, by the kind of error.",
			Metric: "gpud_gpu_remapped_rows", Kind: "correctable", DCGM: "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS",
			Query: "remapped_rows.correctable remapped_rows.sbe", Brief: true,
			get: derive(rows, func(r remappedRows) int { return r.correctable }),
		},
		{
			Key: "uncorrectable_remapped_rows", Unit: Count, Help: "Rows of memory remapped, by the kind of error.",
			Metric: "gpud_gpu_remapped_rows", Kind: "uncorrectable", DCGM: "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS",
			Query: "remapped_rows.uncorrectable remapped_rows.dbe", Brief: true,
			get: derive(rows, func(r remappedRows) int { return r.uncorrectable }),
		},
		{
			Key: "row_remap_pending", Unit: YesNo, Help: "1 while a remapping waits for a reset.",
			Metric: "gpud_gpu_row_remap_pending", Query: "remapped_rows.pending", Brief: true,
			get: derive(rows, func(r remappedRows) bool { return r.pending }),
		},
		{
			Key: "row_remap_failed", Unit: YesNo, Help: "1 if a row could not be remapped.",
			Metric: "gpud_gpu_row_remap_failed", DCGM: "DCGM_FI_DEV_ROW_REMAP_FAILURE", Query: "remapped_rows.failure", Watch: "memory repairs", Brief: true,
			get: derive(rows, func(r remappedRows) bool { return r.failed }),
		},
		{
			Key: "retired_pages", Unit: Count, Help: "Pages of memory retired.",
			Metric: "gpud_gpu_retired_pages", Watch: "memory repairs", Brief: true,
			get: sum(field(nvml.FI_DEV_RETIRED_SBE), field(nvml.FI_DEV_RETIRED_DBE)),
		},
		{
			Key: "page_retirement_pending", Unit: YesNo, Help: "1 while a retirement waits for a reset.",
			Metric: "gpud_gpu_page_retirement_pending", Query: "retired_pages.pending", Brief: true,
			get: derive(field(nvml.FI_DEV_RETIRED_PENDING), isNonzero),
		},
		{
			Key: "sram_threshold_exceeded", Unit: YesNo, Help: "1 once on-chip memory has had more errors than NVIDIA allows.",
			Metric: "gpud_gpu_sram_threshold_exceeded", Query: "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", Watch: "the SRAM threshold", Brief: true,
			get: derive(sramStatus(), func(s nvml.EccSramErrorStatus) bool { return s.BThresholdExceeded != 0 }),
		},
		{
			Key: "recovery_action", Unit: Code, Help: "What the driver asks for, in its own numbers. 0 is none.",
			Metric: "gpud_gpu_recovery_action", Watch: "the driver's recovery action", Brief: true,
			get: recentField(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION),
		},

		{
			Key: "throttling", Unit: Custom, Help: "1 while this holds the clocks down.",
			Metric: "gpud_gpu_throttling", Brief: true,
			get: derive(reasons, clockReasonNames),
		},
		{
			Key: "throttling_mask", Unit: Custom, Help: "NVML's bits for what holds the clocks down.",
			Query: "clocks_event_reasons.active clocks_throttle_reasons.active", Watch: "slowdowns", Brief: true,
			get: reasons,
		},
	}
}

func memoryUse() getter[memoryInfo] {
	return paced("memory", (*Card).memory)
}

func utilizationRates() getter[nvml.Utilization] {
	return call("nvmlDeviceGetUtilizationRates", nvml.Device.GetUtilizationRates)
}

// configuredWatts is among the dearest calls of a sample. The limit in force costs nothing, and changes with it.
func configuredWatts(enforced getter[float64]) getter[float64] {
	return func(s *Sampler) result[float64] {
		p := halfMinutely
		switch now := enforced(s); {
		case now.err != nil:
			p = pace{}
		case now.value != s.enforcedWatts:
			p = howeverSlow
			s.enforcedWatts = now.value
		}
		return derive(callAt(p, "nvmlDeviceGetPowerManagementLimit", nvml.Device.GetPowerManagementLimit), fromMilli)(s)
	}
}
