package local

import (
	"slices"

	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
)

// addJobFaults reads the whole log again if a new fault may blame an SM. Those before
// the cursor count too, and the files that commands share cannot hold them, since they name programs.
func (h *Host) addJobFaults(added []kernlog.JobFault) {
	h.Log.JobFaults = slices.Concat(h.Log.JobFaults, added)
	if h.Stored.Cursor.Next == 0 || !slices.ContainsFunc(added, health.MayBlameSM) {
		return
	}
	if whole, err := kernlog.ReadOnce(kernlog.Cursor{}); err == nil {
		h.Log.JobFaults = whole.JobFaults
	}
}
