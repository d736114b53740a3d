package sensor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// once is the interval of an enumeration that takes a single sample.
const once = 0

// trustAfter is how long a sensor must work for its earlier failures to be forgotten.
const trustAfter = time.Minute

// Watch samples every GPU at each interval until ctx ends, and publishes each new view,
// one at a time. Publish must not block, and nobody may change a view. Hear gets NVML's
// Xids, from any goroutine.
func Watch(ctx context.Context, interval time.Duration, publish func(View), hear func([]api.Event)) {
	b := &board{publish: publish, hear: hear}
	for wait := (newBackoff(ctx, 0.1, 30)); ; {
		problem := enumerate(ctx, b, interval, true)
		if ctx.Err() != nil {
			return
		}
		if problem != nil {
			b.failNode(problem)
		}
		if !wait.sleep(ctx) {
			return
		}
	}
}

// Sample takes one sample of every GPU, without the attributes that only CUDA has.
func Sample(ctx context.Context) (View, error) {
	sampling, stop := context.WithCancel(ctx)
	defer stop()
	var view View
	b := &board{publish: func(v View) {
		// A sensor that meets no trouble ends by itself. One that is killed holds up the next until it has gone.
		if view = v; v.complete && v.troubled {
			stop()
		}
	}}
	problem := enumerate(sampling, b, once, false)
	switch {
	case view.GPUs != nil:
		return view, nil
	case view.Problem != nil:
		return view, view.Problem
	case problem != nil:
		return view, problem
	case ctx.Err() != nil:
		return view, nvml.Explain(ctx.Err())
	default:
		return view, &api.Problem{Code: api.ReasonDriverError, Message: "the GPUs changed while they were being read. Try again."}
	}
}

// An enumeration lasts for as long as the node's GPUs stay the same. One sensor reads them
// all, since each costs some 20 MB. A card that gives trouble gets a sensor of its own.
type enumeration struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	board    *board
	interval time.Duration
	children sync.WaitGroup
	// askCUDA starts the child for what NVML does not know, the first time it is called.
	askCUDA func()
}

// enumerate returns a problem if the whole node cannot be read, and nil if it has changed or ctx ends.
func enumerate(ctx context.Context, b *board, interval time.Duration, withCUDA bool) *api.Problem {
	e := &enumeration{board: b, interval: interval, askCUDA: func() {}}
	e.ctx, e.end = context.WithCancelCause(ctx)
	defer e.end(nil)
	if withCUDA {
		e.askCUDA = sync.OnceFunc(func() { e.children.Go(e.readCUDA) })
	}
	b.begin(withCUDA)
	e.children.Go(e.readTogether)
	e.children.Wait()
	problem, _ := errors.AsType[*api.Problem](context.Cause(e.ctx))
	return problem
}

func (e *enumeration) task(r worker.Request) worker.Task {
	r.Role, r.Interval, r.Once = worker.Monitor, e.interval, e.interval == once
	// Each processor that the runtime uses costs memory and wake-ups.
	return worker.Task{Request: r, Env: []string{"GOMAXPROCS=2"}}
}

// readTogether reads the cards that have given no trouble. If its child stalls or dies
// on one, it hands the rest to another and stays with that one.
func (e *enumeration) readTogether() {
	ctx, stop := context.WithCancel(e.ctx)
	defer stop()
	var troubled api.Optional[int]
	handOver := func(step worker.Step) {
		if !troubled.Valid && step.GPU.Valid {
			troubled = step.GPU
			e.board.setApart(troubled.Value)
			e.children.Go(e.readTogether)
		}
	}
	task := e.task(worker.Request{Skip: e.board.apart()})
	task.Stalled = func(step worker.Step) {
		handOver(step)
		if troubled.Valid {
			e.board.stall(troubled.Value, step.Name)
		}
	}
	task.Receive = func(m worker.Message) {
		if ctx.Err() != nil || troubled.Valid && m.Xids != nil && m.Xids[0].UUID != e.board.uuid(troubled.Value) {
			return // the other cards have a new listener
		}
		index, problem := e.receive(m)
		switch {
		case troubled.Valid:
			if problem != nil || m.Samples != nil {
				stop()
			}
		case problem != nil:
			e.board.setApart(index)
			e.children.Go(func() { e.readAlone(index) })
		}
	}

	failure := worker.Run(ctx, task)
	if failure != nil && ctx.Err() == nil {
		if handOver(failure.Step); !troubled.Valid {
			e.end(failure.Problem)
			return
		}
		e.board.failCard(troubled.Value, failure.Problem)
	}
	if troubled.Valid {
		e.readAlone(troubled.Value)
	} else if e.interval != once {
		e.end(nil)
	}
}

// readAlone keeps trying one card, each time in a fresh process, which is how a reset shows.
func (e *enumeration) readAlone(index int) {
	for wait := (newBackoff(e.ctx, 1, 60)); wait.sleep(e.ctx); {
		ctx, stop := context.WithCancel(e.ctx)
		wellSince := time.Now()
		task := e.task(worker.Request{Index: api.Some(index)})
		task.Stalled = func(worker.Step) { wellSince = time.Now() }
		task.Receive = func(m worker.Message) {
			if _, problem := e.receive(m); problem != nil {
				stop()
			} else if m.Samples != nil && time.Since(wellSince) > trustAfter {
				e.end(nil) // it may join the others again
			}
		}
		switch failure := worker.Run(ctx, task); {
		case ctx.Err() != nil:
		case failure == nil && e.interval == once:
			stop()
			return // the other cards' sensor may still be at work
		case failure == nil:
			e.end(nil)
		default:
			e.board.failCard(index, failure.Problem)
		}
		stop()
	}
}

// receive records a message. If it says that a card is unusable, receive returns which, and why.
func (e *enumeration) receive(m worker.Message) (index int, problem *api.Problem) {
	switch {
	case m.Xids != nil:
		e.board.hear(m.Xids)
	case e.ctx.Err() != nil:
	case m.Deaf != nil:
		e.board.setDeaf(*m.Deaf)
	case m.Count != nil && *m.Count == 0:
		e.end(ErrNoGPU)
	case m.Count != nil:
		if e.board.count(*m.Count) {
			e.askCUDA()
		} else {
			e.end(nil)
		}
	case m.Identity != nil:
		e.board.identify(*m.Identity)
	case m.GPUs != nil:
		e.board.describe(m.GPUs)
		return m.GPUs[0].Index, m.GPUs[0].Problem
	case m.Samples != nil:
		if e.interval != once {
			anchor(m.Samples, limits.Of(e.ctx).Step)
		}
		e.board.record(m.Samples, m.More)
		return m.Samples[0].Index, m.Samples[0].Problem
	}
	return 0, nil
}

// anchor gives samples that have just arrived this process's monotonic clock, so that no jump
// of the other one changes their age. Their times are then local, and want UTC to be shown.
func anchor(samples []api.Sample, oldest time.Duration) {
	now := time.Now()
	for i := range samples {
		samples[i].Time = now.Add(-min(max(0, now.Sub(samples[i].Time)), oldest))
	}
}

// readCUDA tries until CUDA answers: at boot it may have to wait for the fabric.
func (e *enumeration) readCUDA() {
	for wait := (newBackoff(e.ctx, 5, 600)); ; {
		slow := time.AfterFunc(3*time.Second, e.board.stopWaitingForCUDA)
		devices, failure := CUDADevices(e.ctx)
		if slow.Stop(); e.ctx.Err() != nil {
			return
		}
		e.board.setCUDA(devices, failure)
		if failure == nil || failure.Code == api.ReasonNoGPU || !wait.sleep(e.ctx) {
			return
		}
	}
}

// A backoff doubles the wait between tries, and starts again after one that lasted.
type backoff struct {
	next, least, most time.Duration
	tried             time.Time
}

// newBackoff takes the first and the longest wait as multiples of the Retry limit.
func newBackoff(ctx context.Context, first, most float64) backoff {
	retry := limits.Of(ctx).Retry
	return backoff{next: time.Duration(first * float64(retry)), least: retry / 10, most: time.Duration(most * float64(retry))}
}

// sleep reports false if ctx ended first.
func (b *backoff) sleep(ctx context.Context) bool {
	if !b.tried.IsZero() && time.Since(b.tried) > trustAfter {
		b.next = b.least
	}
	select {
	case <-ctx.Done():
	case <-time.After(b.next):
	}
	b.next, b.tried = min(2*b.next, b.most), time.Now()
	return ctx.Err() == nil
}
