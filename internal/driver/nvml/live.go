package nvml

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// cardReading is the reading under key, where one question to the whole card gives just that.
func cardReading[T any](s *Sampler, key string, ask func() (T, error)) api.Optional[T] {
	a := pacedOnCard(s, key, ask)
	return from(s, key, a, a.value)
}

func (s *Sampler) readMemory() {
	m := paced(s, "memory", s.card.memory)
	s.sample.MemoryUsedBytes = from(s, "memory_used_bytes", m, m.value.used)
	s.sample.MemoryFreeBytes = from(s, "memory_free_bytes", m, m.value.free)
	s.sample.MemoryReservedBytes = from(s, "memory_reserved_bytes", m.supportedIf(m.value.reserved.Valid), m.value.reserved.Value)
}

func (s *Sampler) readProcesses() {
	all, names := []api.Process{}, map[int]string{}
	list := func(kind, function string) answer[[]Process] {
		a := paced(s, function, func() ([]Process, error) { return s.card.processes(function) })
		for _, p := range a.value {
			name, known := s.processNames[p.PID]
			if !known {
				name = host.ProcessName(p.PID)
			}
			names[p.PID] = name
			all = append(all, api.Process{PID: p.PID, Name: name, Kind: kind, MemoryBytes: p.Bytes})
		}
		return a
	}
	compute := list("compute", "nvmlDeviceGetComputeRunningProcesses")
	list("mps", "nvmlDeviceGetMPSComputeRunningProcesses")
	list("graphics", "nvmlDeviceGetGraphicsRunningProcesses")
	s.sample.Processes, s.processNames = from(s, "processes", compute, all), names
}

func (s *Sampler) readLoad() {
	h, v := s.card.handle, &s.sample
	rates := ofCard(s, "nvmlDeviceGetUtilizationRates", h.GetUtilizationRates)
	v.UtilizationPercent = from(s, "utilization_percent", rates, int(rates.value.Gpu))
	v.MemoryUtilizationPercent = from(s, "memory_utilization_percent", rates, int(rates.value.Memory))

	v.TemperatureCelsius = cardReading(s, "temperature_celsius", s.card.celsius)
	memory := s.field(nvml.FI_DEV_MEMORY_TEMP)
	// Some cards that have no such sensor answer zero.
	v.MemoryTemperatureCelsius = from(s, "memory_temperature_celsius", memory.supportedIf(memory.value != 0), int(memory.value))
	fan := ofCard(s, "nvmlDeviceGetFanSpeed", h.GetFanSpeed)
	v.FanPercent = from(s, "fan_percent", fan, int(fan.value))

	persistence := ofCard(s, "nvmlDeviceGetPersistenceMode", h.GetPersistenceMode)
	v.PersistenceMode = from(s, "persistence_mode", persistence, persistence.value == nvml.FEATURE_ENABLED)
	display := ofCard(s, "nvmlDeviceGetDisplayActive", h.GetDisplayActive)
	v.DisplayActive = from(s, "display_active", display, display.value == nvml.FEATURE_ENABLED)
}

// field reads an integer field. It has a status and a width of its own, whatever the call returns.
func (s *Sampler) field(id uint32) answer[int64] {
	return pacedOnCard(s, fmt.Sprint("field ", id), func() (int64, error) {
		return get(s.card, "nvmlDeviceGetFieldValues", func() (int64, nvml.Return) {
			fields := []nvml.FieldValue{{FieldId: id}}
			if code := s.card.handle.GetFieldValues(fields); code != nvml.SUCCESS {
				return 0, code
			}
			bits, code := binary.NativeEndian.Uint64(fields[0].Value[:]), nvml.Return(fields[0].NvmlReturn)
			switch nvml.ValueType(fields[0].ValueType) {
			case nvml.VALUE_TYPE_UNSIGNED_SHORT:
				return int64(uint16(bits)), code
			case nvml.VALUE_TYPE_UNSIGNED_INT:
				return int64(uint32(bits)), code
			case nvml.VALUE_TYPE_SIGNED_INT:
				return int64(int32(bits)), code
			default:
				return int64(bits), code
			}
		})
	})
}

func (s *Sampler) readPower() {
	h, v := s.card.handle, &s.sample
	v.PowerWatts = cardReading(s, "power_watts", s.card.watts)
	v.PowerLimitWatts = cardReading(s, "power_limit_watts", s.card.limitWatts)
	milliwatts := ofCard(s, "nvmlDeviceGetPowerManagementLimit", h.GetPowerManagementLimit)
	v.ConfiguredPowerLimitWatts = from(s, "configured_power_limit_watts", milliwatts, float64(milliwatts.value)/1e3)
	millijoules := ofCard(s, "nvmlDeviceGetTotalEnergyConsumption", h.GetTotalEnergyConsumption)
	v.EnergyJoules = from(s, "energy_joules", millijoules, float64(millijoules.value)/1e3)
}

func (s *Sampler) readClocks() {
	h, v := s.card.handle, &s.sample
	clock := func(key string, kind nvml.ClockType) api.Optional[int] {
		return cardReading(s, key, func() (int, error) { return s.card.megahertz(kind) })
	}
	v.GraphicsClockMHz = clock("graphics_clock_mhz", nvml.CLOCK_GRAPHICS)
	v.SMClockMHz = clock("sm_clock_mhz", nvml.CLOCK_SM)
	v.MemoryClockMHz = clock("memory_clock_mhz", nvml.CLOCK_MEM)
	state := ofCard(s, "nvmlDeviceGetPerformanceState", h.GetPerformanceState)
	v.PerformanceState = from(s, "performance_state", state.supportedIf(state.value != nvml.PSTATE_UNKNOWN), int(state.value))
}

func (s *Sampler) readThrottling() {
	v := &s.sample
	reasons := pacedOnCard(s, "clock reasons", s.card.clockReasons)
	v.Throttling = from(s, "throttling", reasons, clockReasonNames(reasons.value))
	v.ThrottlingMask = from(s, "throttling_mask", reasons, reasons.value)
}

type remappedRows struct {
	correctable, uncorrectable int
	pending, failed            bool
}

func (s *Sampler) readMemoryErrors() {
	h, v := s.card.handle, &s.sample
	count := func(key string, kind nvml.MemoryErrorType, span nvml.EccCounterType) api.Optional[uint64] {
		return cardReading(s, key, func() (uint64, error) { return s.card.eccErrors(kind, span) })
	}
	v.CorrectedECCErrors = count("corrected_ecc_errors", nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC)
	v.UncorrectedECCErrors = count("uncorrected_ecc_errors", nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	v.LifetimeCorrectedECCErrors = count("lifetime_corrected_ecc_errors", nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC)
	v.LifetimeUncorrectedECCErrors = count("lifetime_uncorrected_ecc_errors", nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC)

	rows := ofCard(s, "nvmlDeviceGetRemappedRows", func() (r remappedRows, code nvml.Return) {
		r.correctable, r.uncorrectable, r.pending, r.failed, code = h.GetRemappedRows()
		return r, code
	})
	v.CorrectableRemappedRows = from(s, "correctable_remapped_rows", rows, rows.value.correctable)
	v.UncorrectableRemappedRows = from(s, "uncorrectable_remapped_rows", rows, rows.value.uncorrectable)
	v.RowRemapPending = from(s, "row_remap_pending", rows, rows.value.pending)
	v.RowRemapFailed = from(s, "row_remap_failed", rows, rows.value.failed)
}

func (s *Sampler) readRepairs() {
	v := &s.sample
	single, double := s.field(nvml.FI_DEV_RETIRED_SBE), s.field(nvml.FI_DEV_RETIRED_DBE)
	single.err = cmp.Or(single.err, double.err)
	v.RetiredPages = from(s, "retired_pages", single, int(single.value+double.value))
	pending := s.field(nvml.FI_DEV_RETIRED_PENDING)
	v.PageRetirementPending = from(s, "page_retirement_pending", pending, pending.value != 0)

	sram := ofCard(s, "nvmlDeviceGetSramEccErrorStatus", s.card.handle.GetSramEccErrorStatus)
	v.SRAMThresholdExceeded = from(s, "sram_threshold_exceeded", sram, sram.value.BThresholdExceeded != 0)
	action := s.field(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION)
	// A driver that is older than the field may call its number invalid.
	if isAny(action.err, nvml.ERROR_INVALID_ARGUMENT) {
		action.err = errUnsupported
	}
	v.RecoveryAction = from(s, "recovery_action", action, int(action.value))
}

func (s *Sampler) readLinks() {
	h, v := s.card.handle, &s.sample
	generation := ofCard(s, "nvmlDeviceGetCurrPcieLinkGeneration", h.GetCurrPcieLinkGeneration)
	v.PCIeGeneration = from(s, "pcie_generation", generation, generation.value)
	width := ofCard(s, "nvmlDeviceGetCurrPcieLinkWidth", h.GetCurrPcieLinkWidth)
	v.PCIeWidth = from(s, "pcie_width", width, width.value)
	replays := ofCard(s, "nvmlDeviceGetPcieReplayCounter", h.GetPcieReplayCounter)
	v.PCIeReplays = from(s, "pcie_replays", replays, uint64(replays.value))

	links := pacedOnCard(s, "nvlinks", s.nvlinks)
	v.NVLinks = from(s, "nvlinks", links, links.value)

	fabric := ofCard(s, "nvmlDeviceGetGpuFabricInfo", func() (nvml.GpuFabricInfo, nvml.Return) {
		info, code := h.GetGpuFabricInfo()
		if code == nvml.SUCCESS && fabricStates[info.State] == "" {
			code = nvml.ERROR_NOT_SUPPORTED
		}
		return info, code
	})
	v.FabricState = from(s, "fabric_state", fabric, fabricStates[fabric.value.State])
	v.FabricStatus = from(s, "fabric_status", fabric.supportedIf(fabric.value.State == nvml.GPU_FABRIC_STATE_COMPLETED), int(fabric.value.Status))
}

var fabricStates = map[uint8]string{
	nvml.GPU_FABRIC_STATE_NOT_STARTED: "not_started", nvml.GPU_FABRIC_STATE_IN_PROGRESS: "in_progress", nvml.GPU_FABRIC_STATE_COMPLETED: "completed",
}

// nvlinks tries every link the first time, since their numbers may have gaps, and then only those that exist.
func (s *Sampler) nvlinks() ([]api.NVLink, error) {
	candidates := s.links
	if candidates == nil {
		for link := range nvml.NVLINK_MAX_LINKS {
			candidates = append(candidates, link)
		}
	}
	var links []api.NVLink
	var existing []int
	for _, link := range candidates {
		state, err := get(s.card, "nvmlDeviceGetNvLinkState", func() (nvml.EnableState, nvml.Return) { return s.card.handle.GetNvLinkState(link) })
		switch {
		case err == nil:
			links, existing = append(links, api.NVLink{Link: link, Active: state == nvml.FEATURE_ENABLED}), append(existing, link)
		case absenceOf(err) != api.Unsupported && !isAny(err, nvml.ERROR_INVALID_ARGUMENT):
			return nil, err
		}
	}
	if s.links == nil {
		s.links = existing
	}
	if links == nil {
		return nil, errUnsupported
	}
	return links, nil
}
