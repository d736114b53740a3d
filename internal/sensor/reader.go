package sensor

import (
	"context"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// ErrNoGPU says that the driver works, and counts no card.
var ErrNoGPU = &api.Problem{Code: api.ReasonNoGPU, Message: "the driver finds no GPU. See whether 'lspci -d 10de:' shows one, and 'dmesg' for why not."}

var errUncounted = &api.Problem{Code: api.ReasonGPULost, Message: "the driver no longer counts this GPU. Reboot."}

// A runner is [worker.Run], or a test's stand-in for it.
type runner func(context.Context, worker.Task) *worker.Failure

// A reader starts the sensor children for as long as the node's GPUs stay the same. One child
// reads them all, since each costs some 20 MB. A card that gives trouble gets a child of its own.
type reader struct {
	run runner
	*aggregator
	detail worker.Detail
	// interval is 0 for a single reading, in which nothing is tried again.
	interval time.Duration
	onXids   func([]api.Event)
	// onCount is called when a child of a watch has counted the cards.
	onCount func()

	// ctx ends with a problem as its cause if the whole node cannot be read.
	ctx      context.Context
	end      context.CancelCauseFunc
	children sync.WaitGroup
}

func (r *reader) isWatching() bool {
	return r.interval > 0
}

func (r *reader) task(request worker.Request) worker.Task {
	request.Role = worker.Sensor
	request.Detail = r.detail
	request.Interval = r.interval
	// Each processor that the runtime uses costs memory and wake-ups.
	env := []string{"GOMAXPROCS=2"}
	if r.isWatching() {
		env = append(env, "GOGC=25") // or its garbage would grow to ten times what it keeps
	}
	return worker.Task{Request: request, Env: env}
}

// readShared reads the cards that have given no trouble. If its child stalls or dies on
// one, it leaves the rest to other children and stays with that one.
func (r *reader) readShared() {
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	var suspect api.Optional[int]
	stayWith := func(step worker.Step) {
		if !suspect.Valid && step.GPU.Valid {
			suspect = step.GPU
			r.isolate(suspect.Value)
			r.readTheRest()
		}
	}
	stopped := false
	task := r.task(worker.Request{Skip: r.indices(func(s slot) bool { return s.isolated })})
	task.Stalled = func(step worker.Step) {
		stayWith(step)
		if !r.isWatching() {
			announceStall(ctx, step)
		} else if suspect.Valid {
			r.setStalled(suspect.Value, step.Name)
		}
	}
	task.Receive = func(m worker.Message) {
		if stopped || suspect.Valid && m.Xids != nil && m.Xids[0].UUID != r.uuidOf(suspect.Value) {
			return // the other cards have a new child
		}
		switch card := r.receive(m); {
		case card == nil:
		case suspect.Valid:
			stopped = true
			stop()
		case card.problem != nil && r.isWatching():
			r.isolate(card.index)
			r.children.Go(func() { r.watchAlone(card.index) })
		}
	}

	failure := r.run(ctx, task)
	if failure != nil && !stopped && !r.hasStoppedWatching() {
		stayWith(failure.Step)
		if !suspect.Valid {
			r.giveUp(failure.Problem)
			return
		}
		r.blame(suspect.Value, failure.Problem)
	}
	switch {
	case !r.isWatching():
	case suspect.Valid:
		r.watchAlone(suspect.Value)
	default:
		r.end(nil) // the child has seen the node change
	}
}

// readTheRest replaces the shared child. A single reading has a deadline, and
// no time to find the hung cards one after another.
func (r *reader) readTheRest() {
	if r.isWatching() {
		r.children.Go(r.readShared)
		return
	}
	r.readEach(r.indices(func(s slot) bool { return s.pending && !s.isolated }))
}

// readEach reads cards once, each in a child of its own.
func (r *reader) readEach(indices []int) {
	for _, index := range indices {
		r.children.Go(func() {
			task := r.task(worker.Request{Index: api.Some(index)})
			task.Receive = func(m worker.Message) { r.receive(m) }
			if failure := r.run(r.ctx, task); failure != nil {
				r.blame(index, failure.Problem)
			} else {
				r.blame(index, errUncounted) // unless it has been read
			}
		})
	}
}

// blame pins a child's failure on a card. In a single reading, one that has answered keeps its answer.
func (r *reader) blame(index int, problem *api.Problem) {
	if r.isWatching() || r.slot(index).pending {
		r.failCard(index, problem)
	}
}

// giveUp says that the whole node cannot be read. A watch publishes that once its children have ended.
func (r *reader) giveUp(problem *api.Problem) {
	if !r.isWatching() {
		r.failNode(problem)
	}
	r.end(problem)
}

// hasStoppedWatching is never true of a single reading, whose deadline is news of the card that it met.
func (r *reader) hasStoppedWatching() bool {
	return r.isWatching() && r.ctx.Err() != nil
}

func (r *reader) uuidOf(index int) api.UUID {
	if gpus := r.slot(index).gpus; gpus != nil {
		return gpus[0].UUID
	}
	return ""
}

// A cardResult is the end of one reading of a card.
type cardResult struct {
	index   int
	problem *api.Problem
}

// receive passes a message to the aggregator. It returns nil unless the message ends a reading of a card.
func (r *reader) receive(m worker.Message) *cardResult {
	switch {
	case m.Xids != nil:
		r.onXids(m.Xids)
	case r.hasStoppedWatching():
	case m.NoXidEvents != nil:
		r.setNoXidEvents(*m.NoXidEvents)
	case m.XidWait != nil:
		r.setXidWait(*m.XidWait)
	case m.Count != nil:
		r.receiveCount(*m.Count)
	case m.Identity != nil:
		r.setIdentity(*m.Identity)
	case m.GPUs != nil:
		samplesFollow := r.detail != worker.AttributesOnly && m.GPUs[0].Problem == nil
		r.setAttributes(m.GPUs, samplesFollow)
		if !samplesFollow {
			return &cardResult{m.GPUs[0].Index, m.GPUs[0].Problem}
		}
	case m.Samples != nil:
		if r.isWatching() {
			useMonotonicClock(m.Samples, limits.Of(r.ctx).Step)
		}
		// A single full reading may be for a query, which shows no owners and must be quick.
		if r.isWatching() || r.detail == worker.Brief {
			owner.Fill(m.Samples)
		}
		r.setSamples(m.Samples, m.More)
		return &cardResult{m.Samples[0].Index, m.Samples[0].Problem}
	}
	return nil
}

func (r *reader) receiveCount(count int) {
	switch {
	case !r.isWatching():
		r.setCount(count) // a card that has gone since another child's count shows as lost
	case count == 0:
		r.end(ErrNoGPU)
	case r.setCount(count):
		r.onCount()
	default:
		r.end(nil)
	}
}

// useMonotonicClock gives samples that have just arrived this process's monotonic clock, so that no
// jump of the wall clock changes their age. Their times are then local, and must be shown in UTC.
func useMonotonicClock(samples []api.Sample, oldest time.Duration) {
	now := time.Now()
	for i := range samples {
		samples[i].Time = now.Add(-min(max(0, now.Sub(samples[i].Time)), oldest))
	}
}
