package lease

import (
	"os"
	"strconv"
	"strings"
	"sync"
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
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	_, ticks := readStat("/proc/self")
	return process{os.Getpid(), ticks, namespace}
})

// state believes only in a process of the given user, so that nobody can pin a lease on another's.
func (p process) state(uid int) processState {
	dir := "/proc/" + strconv.Itoa(p.PID)
	if info, err := os.Stat(dir); err != nil || ownerOf(info) != uid || p.Namespace != self().Namespace {
		return gone
	}
	switch letter, ticks := readStat(dir); {
	case ticks != p.StartTicks, letter == "", letter == "Z", letter == "X":
		return gone
	case letter == "T":
		return stopped
	default:
		return running
	}
}

func readStat(dir string) (state string, startTicks uint64) {
	const startTimeField = 19 // counting from the state, as proc(5) lists them
	data, _ := os.ReadFile(dir + "/stat")
	// The name comes first, and may hold any character.
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	if len(fields) <= startTimeField {
		return "", 0
	}
	startTicks, _ = strconv.ParseUint(fields[startTimeField], 10, 64)
	return fields[0], startTicks
}
