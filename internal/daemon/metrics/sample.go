package metrics

import (
	"slices"
	"strconv"

	"github.com/gpud/gpud/api"
)

// throttlingReasons each get a series, of 0 while they do not hold.
var throttlingReasons = []string{
	"idle", "application_clocks", "power_cap", "hardware_slowdown", "sync_boost", "software_thermal",
	"hardware_thermal", "power_brake", "display_clocks", "board_limit", "reliability",
}

func (p *page) addSample(c card) {
	p.gauge("gpud_gpu_sample_age_seconds", "How long ago the card last answered.", c.age, c.labels)
	p.addUse(c.sample, c.labels)
	p.addPowerAndClocks(c.sample, c.labels)
	p.addMemoryErrors(c.sample, c.labels)
	p.addLinks(c.sample, c.labels)
}

func (p *page) addUse(s api.Sample, l labels) {
	p.gauge("gpud_gpu_memory_used_bytes", "Memory in use, apart from what the driver reserves.", plain(s.MemoryUsedBytes), l)
	p.gauge("gpud_gpu_memory_free_bytes", "Free memory.", plain(s.MemoryFreeBytes), l)
	p.gauge("gpud_gpu_memory_reserved_bytes", "Memory that the driver reserves.", plain(s.MemoryReservedBytes), l)
	p.gauge("gpud_gpu_utilization_ratio", "The share of time in which a kernel ran.", ratio(s.UtilizationPercent), l)
	p.gauge("gpud_gpu_memory_utilization_ratio", "The share of time in which memory was read or written.", ratio(s.MemoryUtilizationPercent), l)
	pids := map[int]bool{}
	for _, process := range s.Processes.Value {
		pids[process.PID] = true
	}
	p.gauge("gpud_gpu_processes", "The processes that use the card.", onlyIf(s.Processes.Valid, whole(len(pids))), l)
	p.gauge("gpud_gpu_persistence_enabled", "1 in persistence mode.", boolean(s.PersistenceMode), l)
	p.gauge("gpud_gpu_display_active", "1 if the card drives a display.", boolean(s.DisplayActive), l)
}

func (p *page) addPowerAndClocks(s api.Sample, l labels) {
	p.gauge("gpud_gpu_temperature_celsius", "The temperature of the GPU.", plain(s.TemperatureCelsius), l)
	p.gauge("gpud_gpu_memory_temperature_celsius", "The temperature of its memory.", plain(s.MemoryTemperatureCelsius), l)
	p.gauge("gpud_gpu_fan_speed_ratio", "The fan's intended share of its full speed.", ratio(s.FanPercent), l)
	p.gauge("gpud_gpu_power_watts", "The power drawn.", plain(s.PowerWatts), l)
	p.gauge("gpud_gpu_power_limit_watts", "The power limit in force.", plain(s.PowerLimitWatts), l)
	p.gauge("gpud_gpu_configured_power_limit_watts", "The power limit that was set.", plain(s.ConfiguredPowerLimitWatts), l)
	p.counter("gpud_gpu_energy_joules_total", "Energy used since the driver loaded.", plain(s.EnergyJoules), l)
	p.gauge("gpud_gpu_performance_state", "The performance state, from 0, the fastest, to 15.", plain(s.PerformanceState), l)
	p.gauge("gpud_gpu_graphics_clock_hertz", "The graphics clock.", hertz(s.GraphicsClockMHz), l)
	p.gauge("gpud_gpu_sm_clock_hertz", "The clock of the SMs.", hertz(s.SMClockMHz), l)
	p.gauge("gpud_gpu_memory_clock_hertz", "The memory clock.", hertz(s.MemoryClockMHz), l)
	for _, reason := range slices.Concat(throttlingReasons, s.Throttling.Value) {
		p.gauge("gpud_gpu_throttling", "1 while this holds the clocks down.",
			onlyIf(s.Throttling.Valid, truth(slices.Contains(s.Throttling.Value, reason))), l.with("reason", reason))
	}
}

func (p *page) addMemoryErrors(s api.Sample, l labels) {
	byKind := func(add func(string, string, value, labels), name, help string, correctable, uncorrectable value) {
		add(name, help, correctable, l.with("kind", "correctable"))
		add(name, help, uncorrectable, l.with("kind", "uncorrectable"))
	}
	byKind(p.counter, "gpud_gpu_ecc_errors_total", "ECC errors since the driver loaded.", plain(s.CorrectedECCErrors), plain(s.UncorrectedECCErrors))
	byKind(p.counter, "gpud_gpu_lifetime_ecc_errors_total", "ECC errors in the card's life.", plain(s.LifetimeCorrectedECCErrors), plain(s.LifetimeUncorrectedECCErrors))
	byKind(p.gauge, "gpud_gpu_remapped_rows", "Rows of memory remapped, by the kind of error.", plain(s.CorrectableRemappedRows), plain(s.UncorrectableRemappedRows))
	p.gauge("gpud_gpu_row_remap_pending", "1 while a remapping waits for a reset.", boolean(s.RowRemapPending), l)
	p.gauge("gpud_gpu_row_remap_failed", "1 if a row could not be remapped.", boolean(s.RowRemapFailed), l)
	p.gauge("gpud_gpu_retired_pages", "Pages of memory retired.", plain(s.RetiredPages), l)
	p.gauge("gpud_gpu_page_retirement_pending", "1 while a retirement waits for a reset.", boolean(s.PageRetirementPending), l)
	p.gauge("gpud_gpu_sram_threshold_exceeded", "1 once on-chip memory has had more errors than NVIDIA allows.", boolean(s.SRAMThresholdExceeded), l)
	p.gauge("gpud_gpu_recovery_action", "What the driver asks for, in its own numbers. 0 is none.", plain(s.RecoveryAction), l)
}

func (p *page) addLinks(s api.Sample, l labels) {
	p.gauge("gpud_gpu_pcie_generation", "The PCIe generation now. An idle link slows down.", plain(s.PCIeGeneration), l)
	p.gauge("gpud_gpu_pcie_lanes", "The PCIe width now.", plain(s.PCIeWidth), l)
	p.counter("gpud_gpu_pcie_replays_total", "Packets that the PCIe link has resent.", plain(s.PCIeReplays), l)
	for _, link := range s.NVLinks.Value {
		p.gauge("gpud_gpu_nvlink_active", "1 if the NVLink is active. Some are inactive by design.", truth(link.Active), l.with("link", strconv.Itoa(link.Link)))
	}
	p.gauge("gpud_gpu_fabric_ready", "1 once the card has joined the NVSwitch fabric.", onlyIf(s.FabricState.Valid, truth(s.FabricStatus == api.Some(0))), l)
}
