package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// wearRows is the part of the table about what changes slowly: the clocks that are set, heat and spare parts.
func wearRows() []Reading {
	repairs := callAt(minutely, "nvmlDeviceGetRepairStatus", nvml.Device.GetRepairStatus)
	banks := callAt(minutely, "nvmlDeviceGetRowRemapperHistogram", nvml.Device.GetRowRemapperHistogram)
	const throttled = "Time for which the clocks were held down, since the driver loaded."

	return []Reading{
		{
			Key: "application_clock_mhz", Unit: Megahertz, Help: "The graphics clock that is set for applications.",
			Metric: "gpud_gpu_application_clock_hertz", Query: "clocks.applications.graphics clocks.applications.gr",
			get: applicationClock(nvml.CLOCK_GRAPHICS),
		},
		{
			Key: "application_memory_clock_mhz", Unit: Megahertz, Help: "The memory clock that is set for applications.",
			Metric: "gpud_gpu_application_memory_clock_hertz", Query: "clocks.applications.memory clocks.applications.mem",
			get: applicationClock(nvml.CLOCK_MEM),
		},
		{
			Key: "default_application_clock_mhz", Unit: Megahertz, Help: "The graphics clock for applications that the card starts with.",
			Query: "clocks.default_applications.graphics clocks.default_applications.gr",
			get:   defaultApplicationClock(nvml.CLOCK_GRAPHICS),
		},
		{
			Key: "default_application_memory_clock_mhz", Unit: Megahertz, Help: "The memory clock for applications that the card starts with.",
			Query: "clocks.default_applications.memory clocks.default_applications.mem",
			get:   defaultApplicationClock(nvml.CLOCK_MEM),
		},

		{
			Key: "temperature_margin_celsius", Unit: Celsius, Help: "How far the GPU is below its highest working temperature.",
			Metric: "gpud_gpu_temperature_margin_celsius", Query: "temperature.gpu.margin", Own: true,
			get: gpuMargin(gpuCelsius()),
		},
		{
			Key: "memory_temperature_margin_celsius", Unit: Celsius, Help: "How far its memory is below its highest working temperature.",
			Metric: "gpud_gpu_memory_temperature_margin_celsius", Query: "temperature.memory.margin", Own: true,
			get: marginTo(nvml.TEMPERATURE_THRESHOLD_MEM_MAX, memoryCelsius()),
		},
		{
			Key: "power_cap_seconds", Unit: Seconds, Help: throttled,
			Metric: "gpud_gpu_throttled_seconds_total", Kind: "power_cap", Query: "throttled.power_cap", Own: true,
			get: throttledSeconds(nvml.FI_DEV_PERF_POLICY_POWER),
		},
		{
			Key: "software_thermal_seconds", Unit: Seconds, Help: throttled,
			Metric: "gpud_gpu_throttled_seconds_total", Kind: "software_thermal", Query: "throttled.software_thermal", Own: true,
			get: throttledSeconds(nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN),
		},
		{
			Key: "hardware_thermal_seconds", Unit: Seconds, Help: throttled,
			Metric: "gpud_gpu_throttled_seconds_total", Kind: "hardware_thermal", Query: "throttled.hardware_thermal", Own: true,
			get: throttledSeconds(nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN),
		},
		{
			Key: "power_brake_seconds", Unit: Seconds, Help: throttled,
			Metric: "gpud_gpu_throttled_seconds_total", Kind: "power_brake", Query: "throttled.power_brake", Own: true,
			get: throttledSeconds(nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN),
		},

		{
			Key: "inforom_valid", Unit: YesNo, Help: "1 if the InfoROM, the card's record of its errors and repairs, is intact.",
			Metric: "gpud_gpu_inforom_valid", Watch: "the InfoROM",
			get: pacedAt(hourly, "inforom", (*Card).isInfoROMValid),
		},
		{
			Key: "channel_repair_pending", Unit: YesNo, Help: "1 while a spare waits for a reset to replace a bad part.",
			Metric: "gpud_gpu_repair_pending", Kind: "channel",
			get: derive(repairs, func(r nvml.RepairStatus) bool { return r.BChannelRepairPending != 0 }),
		},
		{
			Key: "tpc_repair_pending", Unit: YesNo, Help: "1 while a spare waits for a reset to replace a bad part.",
			Metric: "gpud_gpu_repair_pending", Kind: "tpc",
			get: derive(repairs, func(r nvml.RepairStatus) bool { return r.BTpcRepairPending != 0 }),
		},
		{
			Key: "unrepairable_memory", Unit: YesNo, Help: "1 if memory has a fault that no spare can replace.",
			Metric: "gpud_gpu_unrepairable_memory", Brief: true,
			get: derive(callAt(halfMinutely, "nvmlDeviceGetUnrepairableMemoryFlag_v1", nvml.Device.GetUnrepairableMemoryFlag_v1),
				func(u nvml.UnrepairableMemoryStatus_v1) bool { return u.BUnrepairableMemory != 0 }),
		},
		{
			Key: "banks_with_one_spare_row", Unit: Count, Help: "Banks of memory that are short of spare rows, by how many are left.",
			Metric: "gpud_gpu_banks_short_of_spare_rows", Kind: "one", Query: "remapped_rows.histogram.low",
			get: derive(banks, func(h nvml.RowRemapperHistogramValues) uint32 { return h.Low }),
		},
		{
			Key: "banks_with_no_spare_row", Unit: Count, Help: "Banks of memory that are short of spare rows, by how many are left.",
			Metric: "gpud_gpu_banks_short_of_spare_rows", Kind: "none", Query: "remapped_rows.histogram.none",
			get: derive(banks, func(h nvml.RowRemapperHistogramValues) uint32 { return h.None }),
		},
		{
			Key: "lifetime_corrected_sram_errors", Unit: Count, Help: "Errors of on-chip memory in the card's life.",
			Metric: "gpud_gpu_lifetime_sram_errors_total", Kind: "correctable",
			get: derive(sramStatus(), func(s nvml.EccSramErrorStatus) uint64 { return s.AggregateCor }),
		},
		{
			Key: "lifetime_uncorrected_sram_errors", Unit: Count, Help: "Errors of on-chip memory in the card's life.",
			Metric: "gpud_gpu_lifetime_sram_errors_total", Kind: "uncorrectable",
			get: derive(sramStatus(), func(s nvml.EccSramErrorStatus) uint64 { return s.AggregateUncParity + s.AggregateUncSecDed }),
		},
	}
}

// These serve more than one part of the table, and still cost one call each.

func gpuCelsius() getter[int] {
	return paced("temperature", (*Card).celsius)
}

func memoryCelsius() getter[int64] {
	return field(nvml.FI_DEV_MEMORY_TEMP).onlyIf(isNonzero) // some cards that have no such sensor answer zero
}

func sramStatus() getter[nvml.EccSramErrorStatus] {
	return call("nvmlDeviceGetSramEccErrorStatus", nvml.Device.GetSramEccErrorStatus)
}
