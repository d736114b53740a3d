package health

import (
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
)

// These are DCGM's limits. A card's table of retired pages holds 64.
const (
	maxRetiredPages = 63
	maxRemappedRows = 512
)

// checkRepairs reads what the driver says has been repaired, or needs to be. A reading
// that is unavailable neither raises a finding nor clears one.
func (e *evaluator) checkRepairs(c card) {
	s := &c.sample
	flag := func(key, code string, value api.Optional[bool]) {
		if value.Valid {
			e.observe(c.reading(key, code, value.Value, key+" is true"))
		}
	}
	limit := func(key, code string, value api.Optional[int], most int) {
		if value.Valid {
			e.observe(c.reading(key, code, value.Value >= most, fmt.Sprintf("%s is %d; the limit is %d", key, value.Value, most)))
		}
	}
	flag("row_remap_pending", codeRemapPending, s.RowRemapPending)
	flag("row_remap_failed", codeRemapFailed, s.RowRemapFailed)
	flag("page_retirement_pending", codeRetirementPending, s.PageRetirementPending)
	flag("sram_threshold_exceeded", codeSRAMThreshold, s.SRAMThresholdExceeded)
	limit("retired_pages", codeRetiredPages, s.RetiredPages, maxRetiredPages)
	limit("uncorrectable_remapped_rows", codeRemappedRows, s.UncorrectableRemappedRows, maxRemappedRows)
	if action := s.RecoveryAction; action.Valid {
		o := c.reading("recovery_action", codeRecoveryAction, action.Value != 0, fmt.Sprint("recovery_action is ", action.Value))
		o.entry = recoveryEntry(action.Value)
		if isWithdrawable(action.Value) && !e.hasLasted(o) {
			o.entry = passingRecoveryEntry(action.Value)
		}
		e.observe(o)
	}
}

// checkUse notes what keeps jobs off a sound card.
func (e *evaluator) checkUse(c card) {
	if c.MIG.Valid {
		e.observe(c.reading("mig", codeNoMIGInstances, c.MIG.Value && !c.hasInstances, "mig is true"))
	}
	// An old driver counts its own reserve as used, and a container does not see every process.
	const reserve = 1 << 30
	if used, processes := c.sample.MemoryUsedBytes, c.sample.Processes; used.Valid && processes.Valid {
		isHeld := used.Value > max(reserve, c.MemoryBytes.Value/20) && len(processes.Value) == 0
		mayBeOthers := e.Confined || c.Integrated.Value || c.sample.HostSharesMemory || c.Virtual.Value || c.MIG.Value
		e.observe(c.reading("processes", codeUnownedMemory, isHeld && !mayBeOthers, format.Bytes(used.Value)+" is in use, and no process is listed"))
	}
	if processes := c.sample.Processes; processes.Valid {
		evidence := ""
		if i := slices.IndexFunc(processes.Value, func(p api.Process) bool { return p.Gone && p.MemoryBytes.Value > 0 }); i >= 0 {
			evidence = fmt.Sprintf("pid %d is gone, and holds %s", processes.Value[i].PID, format.Bytes(processes.Value[i].MemoryBytes.Value))
		}
		o := c.reading("processes", codeOwnerGone, evidence != "", evidence)
		o.mustLast = !e.IsOnly // a killed job's children keep its memory until they notice
		e.observe(o)
	}
}

// checkClocks ignores the software power cap, under which every loaded GPU runs.
func (e *evaluator) checkClocks(c card) {
	if !c.sample.ThrottlingMask.Valid {
		return
	}
	mask := c.sample.ThrottlingMask.Value
	evidence := fmt.Sprintf("throttling_mask is %#x", mask)
	if t := c.sample.TemperatureCelsius; t.Valid {
		evidence += fmt.Sprintf(" at %d C", t.Value)
	}
	var later uint64
	if i := slices.IndexFunc(e.Later, func(s api.Sample) bool { return s.UUID == c.UUID && s.Problem == nil }); i >= 0 {
		later = e.Later[i].ThrottlingMask.Value
	}
	isSustained := false
	for _, code := range []string{codePowerBrake, codeOverheating, codeSlowdown} {
		o := c.reading("throttling_mask", code, slices.Contains(slowdownsOf(mask), code), evidence)
		o.isConfirmed = slices.Contains(slowdownsOf(later), code)
		e.observe(o)
		isSustained = isSustained || e.stands(code, c.ref())
	}
	if isSustained {
		e.end(codeBriefSlowdown, c.ref())
	}
	e.observe(c.reading("throttling_mask", codeBriefSlowdown, mask&hardwareSlowdowns != 0 && !isSustained, evidence))
}

const hardwareSlowdowns = nvml.ClocksHardwareSlowdown | nvml.ClocksHardwareThermal | nvml.ClocksPowerBrake

// slowdownsOf returns the codes that a mask would raise if it lasted.
func slowdownsOf(mask uint64) (codes []string) {
	if mask&nvml.ClocksPowerBrake != 0 {
		codes = append(codes, codePowerBrake)
	}
	// Some cards flag software thermal slowdown whenever they idle.
	if mask&nvml.ClocksHardwareThermal != 0 || mask&(nvml.ClocksSoftwareThermal|nvml.ClocksIdle) == nvml.ClocksSoftwareThermal {
		codes = append(codes, codeOverheating)
	}
	if mask&hardwareSlowdowns == nvml.ClocksHardwareSlowdown {
		codes = append(codes, codeSlowdown)
	}
	return codes
}

// NeedsLaterSample reports whether a single check has met a slowdown by the hardware, and should fill in [Snapshot.Later].
func NeedsLaterSample(samples []api.Sample) bool {
	return slices.ContainsFunc(samples, func(s api.Sample) bool { return s.Problem == nil && s.ThrottlingMask.Value&hardwareSlowdowns != 0 })
}
