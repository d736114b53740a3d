package owner

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// outlives is how long after it was last seen a process is still taken to have had its pid.
const outlives = time.Minute

// Of returns the owner of the process that had one of the host's pids at some time. It
// knows one that still exists, and one that [Fill] has met of late.
func Of(pid int, when time.Time) api.Owner {
	if pid <= 0 || !host.SeesHostProcesses() {
		return api.Owner{}
	}
	remembered, _ := processes.recall(pid)
	processes.lookups.run(func() { processes.refresh([]int{pid}) })
	latest, _ := processes.recall(pid)
	for _, p := range []process{latest, remembered} {
		if !p.started.IsZero() && !p.started.After(when) && when.Sub(p.seen) < outlives {
			return p.owner()
		}
	}
	return api.Owner{}
}
