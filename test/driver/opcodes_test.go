package driver

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/selftest"
)

// bench/opcodes.py profiles this, since ncu does not follow gpud into its children.
// It leaves out the memory check, all of whose memory ncu would save and restore.
func TestChecksOfTheSMsPass(t *testing.T) {
	needHardware(t)
	var names []string
	for _, c := range checks.All {
		if c.OnSMs && checks.Reaches(api.Standard, c.Level) {
			names = append(names, c.Name)
		}
	}
	// Under the profiler some SMs may seem slow.
	if g := runSelftest(t, selftest.Options{Only: names}); g.Verdict != api.Healthy && g.Reason != api.ReasonSlow {
		t.Errorf("%+v", g.Outcome)
	}
}
