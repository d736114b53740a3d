package health

import (
	"fmt"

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
		// These two end by themselves. Blackwell asks for the first while it changes links.
		const drainP2P, recoverIMEX = 3, 5
		if (action.Value == drainP2P || action.Value == recoverIMEX) && !e.hasLasted(o) {
			o.entry = entry{warning, unknown, watch, "", o.entry.summary, "It is a fault only if it lasts."}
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
}

// checkClocks ignores the software power cap, under which every loaded GPU runs.
func (e *evaluator) checkClocks(c card) {
	const (
		idle            = nvml.ClocksIdle
		slowdown        = nvml.ClocksHardwareSlowdown
		softwareThermal = nvml.ClocksSoftwareThermal
		hardwareThermal = nvml.ClocksHardwareThermal
		brake           = nvml.ClocksPowerBrake
	)
	if !c.sample.ThrottlingMask.Valid {
		return
	}
	mask := c.sample.ThrottlingMask.Value
	evidence := fmt.Sprintf("throttling_mask is %#x", mask)
	if t := c.sample.TemperatureCelsius; t.Valid {
		evidence += fmt.Sprintf(" at %d C", t.Value)
	}
	isSustained := false
	observe := func(code string, holds bool) {
		e.observe(c.reading("throttling_mask", code, holds, evidence))
		isSustained = isSustained || e.stands(code, c.ref())
	}
	observe(codePowerBrake, mask&brake != 0)
	// Some cards flag software thermal slowdown whenever they idle.
	observe(codeOverheating, mask&hardwareThermal != 0 || mask&(softwareThermal|idle) == softwareThermal)
	observe(codeSlowdown, mask&(slowdown|hardwareThermal|brake) == slowdown)
	if isSustained {
		e.end(codeBriefSlowdown, c.ref())
	}
	observe(codeBriefSlowdown, mask&(slowdown|hardwareThermal|brake) != 0 && !isSustained)
}
