package host

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// A Process is a directory in this process's own /proc, where its ids are valid. GPUD_HOST_ROOT does not move it.
type Process string

// Self is this process.
const Self Process = "/proc/self"

// ProcessOf takes an id in this process's PID namespace.
func ProcessOf(pid int) Process {
	return Process("/proc/" + strconv.Itoa(pid))
}

// PIDNamespace returns a text that is the same for the processes of one namespace.
func (p Process) PIDNamespace() string {
	namespace, _ := os.Readlink(string(p) + "/ns/pid")
	return namespace
}

// Owner returns the process's user.
func (p Process) Owner() (uid int, ok bool) {
	info, err := os.Stat(string(p))
	if err != nil {
		return 0, false
	}
	return int(info.Sys().(*syscall.Stat_t).Uid), true
}

// Name returns the name that the process has given itself.
func (p Process) Name() (name string, ok bool) {
	comm, err := os.ReadFile(string(p) + "/comm")
	return strings.TrimSpace(string(comm)), err == nil
}

// Stat returns the letter of the process's state, and its start time.
func (p Process) Stat() (state string, startTicks uint64) {
	const startTimeField = 19 // counting from the state, as proc(5) lists them
	data := read(string(p) + "/stat")
	// The name comes first, and may hold any character.
	fields := strings.Fields(data[strings.LastIndexByte(data, ')')+1:])
	if len(fields) <= startTimeField {
		return "", 0
	}
	startTicks, _ = strconv.ParseUint(fields[startTimeField], 10, 64)
	return fields[0], startTicks
}

// HasExited reports whether the process is a zombie, none of whose other threads has yet to end.
func (p Process) HasExited() (bool, error) {
	data, err := os.ReadFile(string(p) + "/status")
	status := string(data)
	return strings.Contains(status, "\nState:\tZ") && strings.Contains(status, "\nThreads:\t1\n"), err
}
