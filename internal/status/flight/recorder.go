package flight

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/sensor"
)

const (
	// stepsPerSync keeps what a loss of power takes under a minute. A killed daemon loses one step.
	stepsPerSync = 5
	// SyncEvery is also how often a process that stays is recorded again.
	SyncEvery  = stepsPerSync * Step
	retryEvery = time.Second
	// So much may wait for a slow or a full disk. What comes after it is dropped.
	intervalRoom, processRoom, eventRoom = 12, 1024, 256
)

var errSlow = errors.New("the disk does not keep up")

// A Recorder is the daemon's side. Only [Recorder.Run] waits for the disk.
type Recorder struct {
	dir     string
	arrived chan struct{}
	// trouble is why the last write failed, or nil. onTrouble hears when that begins.
	trouble   atomic.Pointer[error]
	onTrouble func(problem string)

	mutex     sync.Mutex
	collector collector
	queued    batch
}

// A batch is what waits to be written.
type batch struct {
	intervals []Interval
	processes []Process
	events    []api.Event
	mustSync  bool
}

// NewRecorder returns one that records under a state directory.
func NewRecorder(stateDir string, onTrouble func(problem string)) *Recorder {
	return &Recorder{
		dir: Dir(stateDir), arrived: make(chan struct{}, 1), onTrouble: onTrouble,
		collector: collector{start: time.Now(), devices: map[api.UUID]*device{}},
	}
}

// Add takes the sensor's readings. A process that has come or gone is written at once, so that a job can be asked about as soon as it ends.
func (r *Recorder) Add(readings sensor.Readings) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if changed := r.collector.add(readings, time.Now()); len(changed) > 0 {
		r.queue(batch{processes: changed})
	}
}

// AddEvents keeps a copy of events for those who may not read the history's file.
func (r *Recorder) AddEvents(events []api.Event) {
	if len(events) == 0 {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.queue(batch{events: events[max(0, len(events)-eventRoom):]})
}

func (r *Recorder) queue(b batch) {
	if len(r.queued.intervals)+len(b.intervals) > intervalRoom && r.trouble.Load() == nil {
		r.setTrouble(errSlow)
	}
	r.queued.add(b)
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

func (b *batch) add(more batch) {
	b.intervals = appendUpTo(intervalRoom, b.intervals, more.intervals)
	b.processes = appendUpTo(processRoom, b.processes, more.processes)
	b.events = appendUpTo(eventRoom, b.events, more.events)
	b.mustSync = b.mustSync || more.mustSync
}

func appendUpTo[T any](room int, queue, more []T) []T {
	return append(queue, more[:min(len(more), room-len(queue))]...)
}

// Run records until ctx ends, and returns once the last of it is on disk.
func (r *Recorder) Run(ctx context.Context) {
	w := newWriter(r.dir, host.BootID())
	defer w.close()
	r.run(ctx, w.write)
}

func (r *Recorder) run(ctx context.Context, write func(*batch, time.Time) error) {
	stopped := make(chan struct{})
	go func() {
		r.cutIntervals(ctx)
		close(stopped)
	}()
	var unwritten batch
	var retry <-chan time.Time
	for isLast := false; !isLast; {
		select {
		case <-r.arrived:
		case <-retry:
		case <-stopped:
			isLast = true
		}
		r.mutex.Lock()
		unwritten.add(r.queued)
		r.queued = batch{}
		r.mutex.Unlock()
		err := write(&unwritten, time.Now())
		r.setTrouble(err)
		if err != nil {
			retry = time.After(retryEvery)
		} else {
			retry = nil
			unwritten = batch{}
		}
	}
}

func (r *Recorder) cutIntervals(ctx context.Context) {
	ticker := time.NewTicker(Step)
	defer ticker.Stop()
	var synced time.Time
	for step, isLast := 1, false; !isLast; step++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			isLast = true
		}
		r.mutex.Lock()
		now := time.Now()
		b := batch{intervals: []Interval{r.collector.cut(now)}, mustSync: isLast || step%stepsPerSync == 0}
		b.intervals[0].Stopped = isLast
		if b.mustSync {
			b.processes = r.collector.present(synced)
			synced = now
		}
		r.queue(b)
		r.mutex.Unlock()
	}
}

func (r *Recorder) setTrouble(err error) {
	if err == nil {
		r.trouble.Store(nil)
	} else if r.trouble.Swap(&err) == nil {
		r.onTrouble(r.Problem())
	}
}

// Problem says why nothing is being recorded, and is empty while all is well.
func (r *Recorder) Problem() string {
	err := r.trouble.Load()
	if err == nil {
		return ""
	}
	return fmt.Sprintf("the flight recorder cannot write to %s: %v. 'gpud why' may have no readings of this time. Check the disk.", r.dir, *err)
}
