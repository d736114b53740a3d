package kernlog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

const (
	// FaultGap is the longest silence between the lines of one fault.
	FaultGap = 2 * time.Second
	// maxJobFaults is how many of a log's latest faults are kept.
	maxJobFaults = 10_000
)

// An SM is named by its place on the chip, which is not the number that CUDA gives it.
type SM struct {
	GPC   int `json:"gpc"`
	TPC   int `json:"tpc"`
	Index int `json:"sm"`
}

func (sm SM) String() string {
	return fmt.Sprintf("GPC %d, TPC %d, SM %d", sm.GPC, sm.TPC, sm.Index)
}

// A JobFault is one fault of a job's: the Xids 13 and 31 that came together, of which there are
// a few for each SM that it hit, and the Xid 43 after them. Events cannot tell these, being folded.
type JobFault struct {
	Card api.Card `json:"card"`
	// Seen is null where the log gives no date.
	Seen api.Optional[time.Time] `json:"seen"`
	// Clock is when its last line came. It serves only to compare faults, and is zero if the log has no times.
	Clock   time.Time `json:"clock"`
	PID     int       `json:"pid,omitempty"`
	Process string    `json:"process,omitempty"`
	// User is for the caller to fill in.
	User string `json:"user,omitempty"`
	// SM is the first that it hit, and Line the one that says so. IsWide is set if it hit others too.
	SM     api.Optional[SM] `json:"sm,omitzero"`
	Line   string           `json:"line,omitempty"`
	IsWide bool             `json:"wide,omitempty"`
	// HasException is false of an Xid 43 alone, which may be the end of a fault in an earlier batch.
	HasException bool `json:"exception,omitempty"`
	HasEnded     bool `json:"ended,omitempty"`
}

// JobFaultOf returns the part of a fault that one line, or one of NVML's events, tells.
func JobFaultOf(e *api.Event) (f JobFault, ok bool) {
	xid := e.Xid.Value
	if e.Kind != api.EventXid || xid != xidException && xid != xidPageFault && xid != xidStopped {
		return f, false
	}
	f = JobFault{
		Card: e.Card, Seen: e.LastSeen, Clock: e.LastSeen.Value, PID: e.PID.Value, Process: e.Process.Value,
		HasException: xid != xidStopped, HasEnded: xid == xidStopped,
	}
	// This is too long to be a process's name. Cards before Volta give no SM within the TPC.
	if _, place, found := strings.Cut(e.Message, " Exception on (GPC "); found && xid == xidException {
		place, _, found = strings.Cut(place, ")")
		gpc, _ := cutNumber(place)
		if tpc := numberAfter(place, "TPC "); found && gpc.Valid && tpc.Valid {
			f.SM = api.Some(SM{gpc.Value, tpc.Value, numberAfter(place, "SM ").Value})
			f.Line = e.Message
		}
	}
	return f, true
}

// Absorb adds a later part on the same card, and reports false if that is of another fault.
func (f *JobFault) Absorb(next JobFault) bool {
	isSameProcess := f.PID != 0 && f.PID == next.PID
	mayBeSameProcess := !f.HasEnded && (f.PID == 0 || next.PID == 0)
	if next.Clock.Sub(f.Clock).Abs() > FaultGap || !isSameProcess && !mayBeSameProcess {
		return false
	}
	f.Clock = next.Clock
	f.PID = cmp.Or(f.PID, next.PID)
	f.Process = cmp.Or(f.Process, next.Process)
	f.User = cmp.Or(f.User, next.User)
	f.IsWide = f.IsWide || next.IsWide || f.SM.Valid && next.SM.Valid && f.SM != next.SM
	f.SM = cmp.Or(f.SM, next.SM)
	f.Line = cmp.Or(f.Line, next.Line)
	f.HasException = f.HasException || next.HasException
	f.HasEnded = f.HasEnded || next.HasEnded
	return true
}

// jobFaults joins a log's lines into faults.
type jobFaults struct {
	list  []JobFault
	boots int
	// stamp is the last that was read, and clock what it meant: a flood has many lines to a second.
	stamp string
	clock time.Time
}

func (j *jobFaults) add(e *api.Event) {
	if e.Kind == api.EventBoot {
		j.boots++
		j.stamp = ""
	}
	f, ok := JobFaultOf(e)
	if !ok {
		return
	}
	if !f.Seen.Valid {
		f.Clock = j.clockOf(e.Stamp)
	}
	// The cards of one job fault together, so their lines are mixed.
	const mostBetween = 64
	for i := len(j.list) - 1; i >= max(0, len(j.list)-mostBetween); i-- {
		last := &j.list[i]
		if last.Card.Host != f.Card.Host || last.Card.PCIPrefix != f.Card.PCIPrefix {
			continue
		}
		hadLine := last.Line != ""
		if !last.Absorb(f) {
			break
		}
		if !hadLine {
			last.Line = Stamped(e.Stamp, last.Line)
		}
		return
	}
	if len(j.list) == maxJobFaults {
		j.list = slices.Delete(j.list, 0, maxJobFaults/10)
	}
	f.Line = Stamped(e.Stamp, f.Line)
	j.list = append(j.list, f)
}

// Stamped puts the time that a saved log gave a line back in front of it.
func Stamped(stamp, line string) string {
	if stamp == "" || line == "" {
		return line
	}
	return "[" + stamp + "] " + line
}

// clockOf reads a time that lacks a zone or a year, or is an uptime. Boots are put a year apart, since nothing says how far they were.
func (j *jobFaults) clockOf(stamp string) time.Time {
	if stamp == j.stamp && stamp != "" {
		return j.clock
	}
	j.stamp = stamp
	if seconds, err := strconv.ParseFloat(stamp, 64); err == nil && consistsOf(stamp, digits+".") {
		j.clock = time.Unix(0, 0).AddDate(j.boots, 0, 0).Add(time.Duration(seconds * float64(time.Second)))
	} else {
		j.clock, _ = prefix{stamp: stamp}.wallClock()
	}
	return j.clock
}
