package api

import "time"

// Sample holds the live values of a card or a MIG instance. An instance has only
// its memory and its processes.
type Sample struct {
	Index      int  `json:"index"`
	UUID       UUID `json:"uuid"`
	ParentUUID UUID `json:"parent_uuid,omitempty"`
	// Time is when the values were read, and AgeSeconds how long ago that is.
	Time       time.Time `json:"time"`
	AgeSeconds float64   `json:"age_seconds"`

	// MemoryUsedBytes leaves out what is reserved, unless the driver cannot tell the two apart.
	MemoryUsedBytes     Optional[uint64] `json:"memory_used_bytes"`
	MemoryFreeBytes     Optional[uint64] `json:"memory_free_bytes"`
	MemoryReservedBytes Optional[uint64] `json:"memory_reserved_bytes"`

	// The share of time in which a kernel ran, and in which memory was read or written.
	UtilizationPercent       Optional[int] `json:"utilization_percent"`
	MemoryUtilizationPercent Optional[int] `json:"memory_utilization_percent"`

	TemperatureCelsius       Optional[int] `json:"temperature_celsius"`
	MemoryTemperatureCelsius Optional[int] `json:"memory_temperature_celsius"`
	FanPercent               Optional[int] `json:"fan_percent"`

	PowerWatts Optional[float64] `json:"power_watts"`
	// PowerLimitWatts is the limit in force: the lowest of the configured one and all others.
	PowerLimitWatts           Optional[float64] `json:"power_limit_watts"`
	ConfiguredPowerLimitWatts Optional[float64] `json:"configured_power_limit_watts"`
	// DefaultPowerLimitWatts is the limit that the card starts with.
	DefaultPowerLimitWatts Optional[float64] `json:"default_power_limit_watts"`
	// EnergyJoules counts from when the driver loaded.
	EnergyJoules Optional[float64] `json:"energy_joules"`

	// PerformanceState runs from 0, the fastest, to 15.
	PerformanceState Optional[int] `json:"performance_state"`
	GraphicsClockMHz Optional[int] `json:"graphics_clock_mhz"`
	SMClockMHz       Optional[int] `json:"sm_clock_mhz"`
	MemoryClockMHz   Optional[int] `json:"memory_clock_mhz"`
	// Throttling names what holds the clocks down, such as "power_cap". ThrottlingMask has NVML's bits for it.
	Throttling     Optional[[]string] `json:"throttling"`
	ThrottlingMask Optional[uint64]   `json:"throttling_mask"`

	// The first two count from when the driver loaded.
	CorrectedECCErrors           Optional[uint64] `json:"corrected_ecc_errors"`
	UncorrectedECCErrors         Optional[uint64] `json:"uncorrected_ecc_errors"`
	LifetimeCorrectedECCErrors   Optional[uint64] `json:"lifetime_corrected_ecc_errors"`
	LifetimeUncorrectedECCErrors Optional[uint64] `json:"lifetime_uncorrected_ecc_errors"`

	CorrectableRemappedRows   Optional[int] `json:"correctable_remapped_rows"`
	UncorrectableRemappedRows Optional[int] `json:"uncorrectable_remapped_rows"`
	// RowRemapPending is true until a reset puts a new remapping into effect.
	RowRemapPending Optional[bool] `json:"row_remap_pending"`
	RowRemapFailed  Optional[bool] `json:"row_remap_failed"`
	// Cards that cannot remap rows retire pages instead.
	RetiredPages          Optional[int]  `json:"retired_pages"`
	PageRetirementPending Optional[bool] `json:"page_retirement_pending"`
	// SRAMThresholdExceeded is true once on-chip memory has had more errors than NVIDIA allows.
	SRAMThresholdExceeded Optional[bool] `json:"sram_threshold_exceeded"`
	// RecoveryAction is what the driver asks for, in its own numbers. 0 is none.
	RecoveryAction Optional[int] `json:"recovery_action"`

	// An idle link slows down, and that is no fault.
	PCIeGeneration Optional[int]    `json:"pcie_generation"`
	PCIeWidth      Optional[int]    `json:"pcie_width"`
	PCIeReplays    Optional[uint64] `json:"pcie_replays"`

	NVLinks Optional[[]NVLink] `json:"nvlinks"`
	// FabricState is "not_started", "in_progress" or "completed". Once completed,
	// FabricStatus is the NVML code that it ended with: 0 for success.
	FabricState  Optional[string] `json:"fabric_state"`
	FabricStatus Optional[int]    `json:"fabric_status"`

	PersistenceMode Optional[bool]      `json:"persistence_mode"`
	DisplayActive   Optional[bool]      `json:"display_active"`
	Processes       Optional[[]Process] `json:"processes"`

	// HostSharesMemory is set if memory is in use on a GPU in which the host may keep its page cache, as on GH200 and GB200.
	HostSharesMemory bool `json:"host_shares_memory,omitempty"`
	// OlderBySeconds lists, by JSON key, the slow readings that were taken before Time.
	OlderBySeconds map[string]float64 `json:"older_by_seconds,omitempty"`
	// Unavailable gives the reason for each null, by its JSON key.
	Unavailable map[string]Absence `json:"unavailable"`
	// Problem is set if the card is lost, hung or cannot be read. Any values are then its last.
	Problem *Problem `json:"problem,omitempty"`
}

// NVLink is the state of one of a card's links. Some are inactive by design.
type NVLink struct {
	Link   int  `json:"link"`
	Active bool `json:"active"`
}

// Samples holds the latest sample of each GPU, in the order of [List].
type Samples struct {
	PollIntervalSeconds float64  `json:"poll_interval_seconds"`
	GPUs                []Sample `json:"gpus"`
}
