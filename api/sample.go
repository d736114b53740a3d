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

	// These are means over the last sample or two. Cards have them from Hopper on.
	EngineActivityPercent        Optional[float64] `json:"engine_activity_percent"`
	SMActivityPercent            Optional[float64] `json:"sm_activity_percent"`
	SMOccupancyPercent           Optional[float64] `json:"sm_occupancy_percent"`
	TensorActivityPercent        Optional[float64] `json:"tensor_activity_percent"`
	DRAMActivityPercent          Optional[float64] `json:"dram_activity_percent"`
	PCIeTransmitBytesPerSecond   Optional[float64] `json:"pcie_transmit_bytes_per_second"`
	PCIeReceiveBytesPerSecond    Optional[float64] `json:"pcie_receive_bytes_per_second"`
	NVLinkTransmitBytesPerSecond Optional[float64] `json:"nvlink_transmit_bytes_per_second"`
	NVLinkReceiveBytesPerSecond  Optional[float64] `json:"nvlink_receive_bytes_per_second"`

	TemperatureCelsius       Optional[int] `json:"temperature_celsius"`
	MemoryTemperatureCelsius Optional[int] `json:"memory_temperature_celsius"`
	FanPercent               Optional[int] `json:"fan_percent"`
	// The margins are how far each is below its highest working temperature. Some sound cards give 0 or less.
	TemperatureMarginCelsius       Optional[int] `json:"temperature_margin_celsius"`
	MemoryTemperatureMarginCelsius Optional[int] `json:"memory_temperature_margin_celsius"`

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
	// The time for which each of these has held the clocks down, since the driver loaded.
	PowerCapSeconds        Optional[float64] `json:"power_cap_seconds"`
	SoftwareThermalSeconds Optional[float64] `json:"software_thermal_seconds"`
	HardwareThermalSeconds Optional[float64] `json:"hardware_thermal_seconds"`
	PowerBrakeSeconds      Optional[float64] `json:"power_brake_seconds"`

	// The clocks that are set for applications, and those that the card starts with. The newest drivers have none.
	ApplicationClockMHz              Optional[int] `json:"application_clock_mhz"`
	ApplicationMemoryClockMHz        Optional[int] `json:"application_memory_clock_mhz"`
	DefaultApplicationClockMHz       Optional[int] `json:"default_application_clock_mhz"`
	DefaultApplicationMemoryClockMHz Optional[int] `json:"default_application_memory_clock_mhz"`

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

	LifetimeCorrectedSRAMErrors   Optional[uint64] `json:"lifetime_corrected_sram_errors"`
	LifetimeUncorrectedSRAMErrors Optional[uint64] `json:"lifetime_uncorrected_sram_errors"`
	// A bank of memory with no spare row cannot remap its next bad one.
	BanksWithOneSpareRow Optional[int] `json:"banks_with_one_spare_row"`
	BanksWithNoSpareRow  Optional[int] `json:"banks_with_no_spare_row"`
	// These are true until a spare replaces a bad channel of memory, or a bad pair of SMs.
	ChannelRepairPending Optional[bool] `json:"channel_repair_pending"`
	TPCRepairPending     Optional[bool] `json:"tpc_repair_pending"`
	UnrepairableMemory   Optional[bool] `json:"unrepairable_memory"`
	// InfoROMValid is false if the card's record of its errors and repairs is corrupt.
	InfoROMValid Optional[bool] `json:"inforom_valid"`

	// An idle link slows down, and that is no fault.
	PCIeGeneration Optional[int]          `json:"pcie_generation"`
	PCIeWidth      Optional[int]          `json:"pcie_width"`
	PCIeReplays    Optional[uint64]       `json:"pcie_replays"`
	PCIeErrors     Optional[[]ErrorCount] `json:"pcie_errors"`
	// The best that the card's slot can do. A virtual machine may hide it.
	SlotPCIeGeneration Optional[int] `json:"slot_pcie_generation"`
	SlotPCIeWidth      Optional[int] `json:"slot_pcie_width"`

	NVLinks Optional[[]NVLink] `json:"nvlinks"`
	// These are empty if no such link is active.
	NVLinkErrors        Optional[[]ErrorCount]   `json:"nvlink_errors"`
	NVLinkBitErrorRates Optional[[]BitErrorRate] `json:"nvlink_bit_error_rates"`
	C2CErrors           Optional[[]ErrorCount]   `json:"c2c_errors"`
	// FabricState is "not_started", "in_progress" or "completed". Once completed,
	// FabricStatus is the NVML code that it ended with: 0 for success.
	FabricState  Optional[string] `json:"fabric_state"`
	FabricStatus Optional[int]    `json:"fabric_status"`
	// FabricHealthMask has NVML's bits. A healthy mask is not 0.
	FabricHealthMask Optional[uint64] `json:"fabric_health_mask"`

	PersistenceMode Optional[bool]      `json:"persistence_mode"`
	DisplayActive   Optional[bool]      `json:"display_active"`
	Processes       Optional[[]Process] `json:"processes"`

	// HostSharesMemory is set if memory is in use on a GPU in which the host may keep its page cache, as on GH200 and GB200.
	HostSharesMemory bool `json:"host_shares_memory,omitempty"`
	// Extras holds what only "gpud query" reads, under nvidia-smi's names and in its words. The daemon's samples have none.
	Extras map[string]string `json:"extras,omitempty"`
	// OlderBySeconds lists, by JSON key, the slow readings that were taken before Time.
	OlderBySeconds map[string]float64 `json:"older_by_seconds,omitempty"`
	// Unavailable gives the reason for each null, by its JSON key.
	Unavailable map[string]Absence `json:"unavailable"`
	// Problem is set if the card is lost, hung or cannot be read. Any values are then its last.
	Problem *Problem `json:"problem,omitempty"`
}

// NVLink is the state of one of a card's links. Some are inactive by design. One that is asleep counts as active.
type NVLink struct {
	Link   int  `json:"link"`
	Active bool `json:"active"`
}

// ErrorCount is how many errors of one kind a card's links have had. Sound cards hold old counts.
type ErrorCount struct {
	// Kind is a word such as "crc" or "replay". The kinds depend on the link and its generation.
	Kind  string `json:"kind"`
	Count uint64 `json:"count"`
	// Links has the count of each link that has had any. PCIe has no such list.
	Links []LinkCount `json:"links,omitempty"`
}

// LinkCount is one link's part of an [ErrorCount].
type LinkCount struct {
	Link  int    `json:"link"`
	Count uint64 `json:"count"`
}

// BitErrorRate is the share of bits that were wrong on a card's worst NVLink.
type BitErrorRate struct {
	// Kind is "effective", which is after forward error correction, or "symbol", which is after resending too.
	Kind string  `json:"kind"`
	Link int     `json:"link"`
	Rate float64 `json:"rate"`
}

// Samples holds the latest sample of each GPU, in the order of [List].
type Samples struct {
	PollIntervalSeconds float64  `json:"poll_interval_seconds"`
	GPUs                []Sample `json:"gpus"`
}
