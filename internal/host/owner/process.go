package owner

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
)

// tick is the unit of times in /proc, on every architecture that has NVIDIA's driver.
const tick = 10 * time.Millisecond

// A process is what the host's /proc said of one.
type process struct {
	uid uint32
	// job has all of the owner but the user.
	job        api.Owner
	startTicks uint64
	started    time.Time
	// read is when all this was read, and seen when the process was last known to exist.
	read, seen time.Time
}

func (p process) owner() api.Owner {
	o := p.job
	o.User = users.name(p.uid)
	return o
}

// readProcess takes what was last read under this pid, if anything was.
func readProcess(pid int, old process) (p process, ok bool) {
	dir := host.Path("proc", strconv.Itoa(pid))
	state, ticks := host.Process(dir).Stat()
	if state == "" {
		return p, false
	}
	now := time.Now()
	isSame := !old.read.IsZero() && old.startTicks == ticks
	// A process that is ending has left its cgroups.
	if isSame && (now.Sub(old.read) < rereadAfter || state == "Z" || state == "X") {
		old.seen = now
		return old, true
	}
	uid, hasUID := numberIn(dir+"/status", "Uid:")
	cgroups, _ := os.ReadFile(dir + "/cgroup")
	if _, again := host.Process(dir).Stat(); !hasUID || again != ticks {
		return p, false // it ended meanwhile
	}
	p = process{uid: uint32(uid), job: parseCgroups(string(cgroups)).owner(), startTicks: ticks, read: now, seen: now}
	if isSame {
		p.started = old.started
	} else if booted, ok := numberIn(host.Path("proc/stat"), "btime"); ok {
		p.started = time.Unix(booted, 0).Add(time.Duration(ticks) * tick).UTC()
	}
	return p, true
}

// numberIn returns the first number of the line that starts with key.
func numberIn(path, key string) (number int64, ok bool) {
	data, _ := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, key) {
			continue
		}
		if fields := strings.Fields(line); len(fields) > 1 {
			number, err := strconv.ParseInt(fields[1], 10, 64)
			return number, err == nil
		}
	}
	return 0, false
}
