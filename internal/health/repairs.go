package health

import (
	"fmt"

	"github.com/gpud/gpud/api"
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
			o.entry = transientRecoveryEntry(action.Value)
		}
		e.observe(o)
	}
}
