package sensor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/worker/limits"
)

// trustAfter is how long a child must work for its earlier failures to be forgotten.
const trustAfter = time.Minute

const longestStart = 10 * time.Minute

// Watch samples every GPU at each interval until ctx ends, and publishes the new readings,
// one set at a time. Publish must not block, and nobody may change them. OnXids gets NVML's
// Xids, from any goroutine.
func Watch(ctx context.Context, interval time.Duration, publish func(Readings), onXids func([]api.Event)) {
	watch(ctx, worker.Run, worker.Full, interval, publish, onXids)
}

// WatchOnly is [Watch] for a caller that needs only the values with these JSON keys, and nothing of CUDA's.
func WatchOnly(ctx context.Context, interval time.Duration, keys []string, publish func(Readings)) {
	watch(ctx, runnerOf(keys), worker.Chosen, interval, publish, func([]api.Event) {})
}

func watch(ctx context.Context, run runner, detail worker.Detail, interval time.Duration, publish func(Readings), onXids func([]api.Event)) {
	a := &aggregator{publish: publish, withCUDA: detail == worker.Full}
	wait := newBackoff(ctx, 0.1, 30)
	allowed := limits.Of(ctx)
	for {
		r := &reader{run: run, aggregator: a, detail: detail, interval: interval, onXids: onXids}
		problem := r.watch(limits.With(ctx, allowed))
		if ctx.Err() != nil {
			return
		}
		if problem != nil {
			a.failNode(problem)
		}
		// A driver that is killed while it starts begins again, so the same limit would never do.
		if problem != nil && problem.Code == api.ReasonDriverHung {
			allowed.Start = min(allowed.Start+allowed.Starting(), longestStart)
		} else {
			allowed = limits.Of(ctx)
		}
		if !wait.sleep(ctx) {
			return
		}
	}
}

// watch returns a problem if the whole node cannot be read, and nil if it has changed or ctx ends.
func (r *reader) watch(ctx context.Context) *api.Problem {
	r.ctx, r.end = context.WithCancelCause(ctx)
	defer r.end(nil)
	r.onCount = sync.OnceFunc(func() {
		if r.withCUDA {
			r.children.Go(r.awaitCUDA)
		}
	})
	r.restart()
	r.readShared()
	r.children.Wait()
	problem, _ := errors.AsType[*api.Problem](context.Cause(r.ctx))
	return problem
}

// watchAlone keeps trying one card, each time in a fresh process, which is how a reset shows.
func (r *reader) watchAlone(index int) {
	wait := newBackoff(r.ctx, 1, 60)
	for wait.sleep(r.ctx) {
		r.tryAlone(index)
	}
}

func (r *reader) tryAlone(index int) {
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	wellSince := time.Now()
	task := r.task(worker.Request{Index: api.Some(index)})
	task.Stalled = func(worker.Step) { wellSince = time.Now() }
	task.Receive = func(m worker.Message) {
		switch card := r.receive(m); {
		case card == nil:
		case card.problem != nil:
			stop()
		case time.Since(wellSince) > trustAfter:
			r.end(nil) // it may join the others again
		}
	}
	switch failure := r.run(ctx, task); {
	case ctx.Err() != nil:
	case failure == nil:
		r.end(nil) // the child has seen the node change
	default:
		r.failCard(index, failure.Problem)
	}
}

// awaitCUDA tries until CUDA answers: at boot it may have to wait for the fabric.
func (r *reader) awaitCUDA() {
	// The first readings wait this long for the attributes that only CUDA has.
	const patience = 3 * time.Second
	wait := newBackoff(r.ctx, 5, 600)
	for {
		slow := time.AfterFunc(patience, r.stopWaitingForCUDA)
		devices, failure := cudaDevices(r.ctx, r.run, nil)
		slow.Stop()
		if r.ctx.Err() != nil {
			return
		}
		r.setCUDA(devices, failure)
		if failure == nil || failure.Code == api.ReasonNoGPU || !wait.sleep(r.ctx) {
			return
		}
	}
}

// A backoff doubles the wait between tries, and starts again after one that lasted.
type backoff struct {
	next, least, most time.Duration
	lastTry           time.Time
}

// newBackoff takes the first and the longest wait as multiples of the Retry limit.
func newBackoff(ctx context.Context, first, most float64) *backoff {
	retry := limits.Of(ctx).Retry
	return &backoff{next: time.Duration(first * float64(retry)), least: retry / 10, most: time.Duration(most * float64(retry))}
}

// sleep reports false if ctx ended first.
func (b *backoff) sleep(ctx context.Context) bool {
	if !b.lastTry.IsZero() && time.Since(b.lastTry) > trustAfter {
		b.next = b.least
	}
	select {
	case <-ctx.Done():
	case <-time.After(b.next):
	}
	b.next = min(2*b.next, b.most)
	b.lastTry = time.Now()
	return ctx.Err() == nil
}
