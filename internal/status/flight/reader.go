package flight

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/gpud/gpud/api"
)

// A Reader reads the files that were there when it was opened. It gives what it can, and notes the rest in Gaps.
type Reader struct {
	Gaps  Gaps
	files []file
}

// Gaps says what has been left out.
type Gaps struct {
	// Err is the first error in opening the folder or a file.
	Err error
	// Damaged and OtherFormat are set if some lines were so.
	Damaged, OtherFormat bool
	// Private is set if the owners are in files that this user may not read.
	Private bool
	// Repeated is set if the clock was set back, and a time was recorded twice. The later record is the one given.
	Repeated bool
}

// Open reads the record under a state directory, which need not have one.
func Open(stateDir string) *Reader {
	files, err := listFiles(Dir(stateDir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = nil
	}
	return &Reader{Gaps: Gaps{Err: err}, files: files}
}

// Start returns the earliest time that is recorded, or zero.
func (r *Reader) Start() (start time.Time) {
	for _, f := range r.files {
		if f.kind.holdsIntervals() && (start.IsZero() || f.start.Before(start)) {
			start = f.start
		}
	}
	return start
}

// Intervals returns those that overlap a range of time, in order.
func (r *Reader) Intervals(from, to time.Time) []Interval {
	return r.intervals(from, to, false)
}

// CoarseIntervals is [Reader.Intervals] for a long range. It merges them as it reads.
func (r *Reader) CoarseIntervals(from, to time.Time) []Interval {
	return r.intervals(from, to, true)
}

func (r *Reader) intervals(from, to time.Time, mustCoarsen bool) (all []Interval) {
	for i, f := range slices.Backward(r.files) {
		// A crash can leave a file beside its coarse copy.
		isCopy := f.kind == coarse && i > 0 && r.files[i-1] == f.as(fine)
		if !f.kind.holdsIntervals() || isCopy || !f.mayHold(from, to) {
			continue
		}
		later := all
		c := coarsener{emit: func(in Interval) { all = append(all, in) }}
		take := func(in Interval) {
			middle := in.Start.Add(in.End.Sub(in.Start) / 2)
			switch {
			case slices.ContainsFunc(later, func(l Interval) bool { return l.Start.Before(middle) && l.End.After(middle) }):
				r.Gaps.Repeated = true
			case mustCoarsen:
				c.add(in)
			default:
				c.emit(in)
			}
		}
		err := f.eachInterval(from, to, &r.Gaps, take)
		if errors.Is(err, fs.ErrNotExist) {
			err = f.as(coarse).eachInterval(from, to, &r.Gaps, take)
		}
		c.flush()
		r.noteError(err)
	}
	slices.SortStableFunc(all, func(a, b Interval) int { return a.Start.Compare(b.Start) })
	return all
}

func (r *Reader) noteError(err error) {
	if !errors.Is(err, fs.ErrNotExist) { // the daemon has pruned it since
		r.Gaps.Err = cmp.Or(r.Gaps.Err, err)
	}
}

func (f file) eachInterval(from, to time.Time, gaps *Gaps, take func(Interval)) error {
	hasBegun := from.Before(f.start)
	isDamaged, err := f.eachLine(func(line []byte) bool {
		// This is several times as quick as decoding all of a line that is not wanted.
		var heading struct {
			End time.Time `json:"end"`
		}
		if !hasBegun && json.Unmarshal(line, &heading) == nil && !heading.End.IsZero() && !heading.End.After(from) {
			return true
		}
		var in Interval
		switch {
		case !gaps.decode(line, &in, &in.Format):
			return true
		case !in.isSound():
			gaps.Damaged = true
			return true
		case !in.Start.Before(to):
			return false
		case in.End.After(from):
			hasBegun = true
			take(in)
		}
		return true
	})
	gaps.Damaged = gaps.Damaged || isDamaged
	return err
}

// decode reports whether a line is sound JSON of this format. Version points into value.
func (g *Gaps) decode(line []byte, value any, version *int) bool {
	err := json.Unmarshal(line, value)
	switch {
	case *version > format:
		g.OtherFormat = true
	case err != nil || *version != format:
		g.Damaged = true
	default:
		return true
	}
	return false
}

func (in Interval) isSound() bool {
	isHuge := func(value float64) bool { return math.Abs(value) > 1e30 }
	for _, g := range in.GPUs {
		for r := range maps.Values(g.Readings) {
			if len(r) == 0 || r.Min() > r.Mean() || r.Mean() > r.Max() || slices.ContainsFunc(r, isHuge) {
				return false
			}
		}
		for c := range maps.Values(g.Counters) {
			if len(c) == 0 || slices.ContainsFunc(c, isHuge) {
				return false
			}
		}
	}
	return !in.End.Before(in.Start) && in.End.Sub(in.Start) <= fileSpan
}

// Activity returns at least the processes and the events that were recorded in a range of time. Processes are in the order of their coming.
func (r *Reader) Activity(from, to time.Time) (processes []Process, events []api.Event) {
	type key struct {
		bootID string
		gpu    api.UUID
		pid    int
	}
	latest := map[key]int{}
	// whole has the time of each entry that was read from a file of owners, whose copy is not needed.
	whole := map[time.Time]bool{}
	for _, e := range r.entries(from, to.Add(SyncEvery)) {
		if e.kind != owners && whole[e.Time] {
			continue
		}
		whole[e.Time] = e.kind == owners
		events = append(events, e.Events...)
		for _, p := range e.Processes {
			k := key{e.BootID, p.GPU, p.PID}
			if i, known := latest[k]; known && processes[i].continuesAs(p) {
				processes[i].extend(p)
			} else {
				latest[k] = len(processes)
				processes = append(processes, p)
			}
		}
	}
	return processes, events
}

type foundEntry struct {
	entry
	kind kind
}

// entries puts each one before its copy.
func (r *Reader) entries(from, to time.Time) (all []foundEntry) {
	for _, f := range r.files {
		if !f.kind.holdsEntries() || !f.mayHold(from, to) {
			continue
		}
		isDamaged, err := f.eachLine(func(line []byte) bool {
			var e entry
			if r.Gaps.decode(line, &e, &e.Format) {
				all = append(all, foundEntry{e, f.kind})
			}
			return true
		})
		r.Gaps.Damaged = r.Gaps.Damaged || isDamaged
		if errors.Is(err, fs.ErrPermission) {
			r.Gaps.Private = true
		} else {
			r.noteError(err)
		}
	}
	slices.SortStableFunc(all, func(a, b foundEntry) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.rank(), b.rank())) })
	return all
}

func (e foundEntry) rank() int {
	return slices.Index([]kind{owners, users, pids}, e.kind)
}

// continuesAs also joins what two daemons have seen of one process.
func (p *Process) continuesAs(next Process) bool {
	return !next.FirstSeen.After(p.LastSeen) || !p.Ended && mayBeOneProcess(p.Process, next.Process)
}

func (p *Process) extend(next Process) {
	p.learn(next.Process)
	if !next.LastSeen.Before(p.LastSeen) {
		p.LastSeen = next.LastSeen
		p.Ended = next.Ended
	}
}
