package status

import (
	"slices"

	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
)

// addJobFaults reads the whole log again if a new fault may blame an SM. Those before
// the cursor count too, and the files that commands share cannot hold them, since they name programs.
func (h *hostState) addJobFaults(added []kernlog.JobFault) {
	h.log.JobFaults = slices.Concat(h.log.JobFaults, added)
	if h.stored.Cursor.Next == 0 || !slices.ContainsFunc(added, health.MayBlameSM) {
		return
	}
	if whole, err := kernlog.ReadOnce(kernlog.Cursor{}); err == nil {
		h.log.JobFaults = whole.JobFaults
	}
}
