package lease

import (
	"os"
	"sync"

	"github.com/gpud/gpud/internal/host"
)

// A process is told from a later one with the same id by its start time.
type process struct {
	PID        int    `json:"pid"`
	StartTicks uint64 `json:"start_ticks"`
	Namespace  string `json:"pid_namespace"`
}

type processState int

const (
	gone processState = iota // or not to be seen from here
	running
	stopped
)

var self = sync.OnceValue(func() process {
	_, ticks := host.Self.Stat()
	return process{os.Getpid(), ticks, host.Self.PIDNamespace()}
})

// state believes only in a process of the given user, so that nobody can pin a lease on another's.
func (p process) state(uid int) processState {
	current := host.ProcessOf(p.PID)
	if owner, ok := current.Owner(); !ok || owner != uid || p.Namespace != self().Namespace {
		return gone
	}
	switch letter, ticks := current.Stat(); {
	case ticks != p.StartTicks, letter == "", letter == "Z", letter == "X":
		return gone
	case letter == "T":
		return stopped
	default:
		return running
	}
}
