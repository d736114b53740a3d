// Package owner finds out whose the processes on a GPU are, and who may be told.
// It reads no process's arguments or environment, which hold secrets.
package owner

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpud/gpud/api"
)

const (
	// patience is how long a caller waits for a lookup. A later one goes on, and serves the next caller.
	patience = 200 * time.Millisecond
	// rereadAfter lets a pod's name arrive late, and a process change its user or its cgroup.
	rereadAfter = 30 * time.Second
	// rememberFor is how long a process is kept after it was last seen, and mostRemembered how many are.
	rememberFor    = 10 * time.Minute
	mostRemembered = 4096
)

// A resolver looks processes up, and remembers them for a while after they end. It is safe for concurrent use.
type resolver struct {
	lookups lookups

	mutex sync.Mutex
	known map[int]process
}

var processes resolver

// Fill gives the processes of fresh samples their owners and start times. It costs nothing if they have none.
func Fill(samples []api.Sample) {
	processes.fill(samples)
}

func (r *resolver) fill(samples []api.Sample) {
	var pids []int
	for i := range samples {
		for _, p := range samples[i].Processes.Value {
			// One with no name is hidden, or its pid is of another namespace.
			if p.Name != "" {
				pids = append(pids, p.PID)
			}
		}
	}
	if pids == nil {
		return
	}
	r.lookups.run(func() { r.refresh(pids) })
	for i := range samples {
		list := samples[i].Processes.Value
		for j := range list {
			if p, ok := r.recall(list[j].PID); ok && list[j].Name != "" && time.Since(p.seen) < rereadAfter {
				list[j].Owner = p.owner()
				list[j].Started = p.started
			}
		}
	}
}

func (r *resolver) recall(pid int) (process, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	p, ok := r.known[pid]
	return p, ok
}

// refresh reads little of a process that it knows: enough to tell that the pid has not been reused.
func (r *resolver) refresh(pids []int) {
	for _, pid := range pids {
		old, _ := r.recall(pid)
		if p, ok := readProcess(pid, old); ok {
			r.remember(pid, p)
		}
	}
}

func (r *resolver) remember(pid int, p process) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.known == nil {
		r.known = map[int]process{}
	}
	if _, isKnown := r.known[pid]; !isKnown {
		maps.DeleteFunc(r.known, func(_ int, old process) bool { return time.Since(old.seen) > rememberFor })
		if len(r.known) >= mostRemembered {
			delete(r.known, slices.MinFunc(slices.Collect(maps.Keys(r.known)), func(a, b int) int { return r.known[a].seen.Compare(r.known[b].seen) }))
		}
	}
	r.known[pid] = p
}

// lookups runs work that may block for good, as on a lock in the kernel, a dead disk or a directory server.
type lookups struct {
	overdue atomic.Int32
}

// run waits for the work, but not beyond patience. While any is overdue it starts no more.
func (l *lookups) run(work func()) {
	l.runWithin(patience, work)
}

func (l *lookups) runWithin(limit time.Duration, work func()) {
	if l.overdue.Load() > 0 {
		return
	}
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
		l.overdue.Add(1)
		go func() {
			<-done
			l.overdue.Add(-1)
		}()
	}
}
