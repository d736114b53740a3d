package daemon

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/workload/checks"
)

const (
	// retryAfter is the least wait for a card that looked idle, and then could not be had.
	retryAfter = 10 * time.Second
	// doubtEvery bounds how often other users' reports can have a card tested.
	doubtEvery = time.Minute
	// busyPercent shows a job whose processes are hidden. A desktop at rest stays below it.
	busyPercent = 20
)

// A schedule decides when the daemon tests a card unasked.
type schedule struct {
	// cards belongs to the goroutine of keepSchedule.
	cards map[api.UUID]*turn

	mutex sync.Mutex
	// doubts holds, by card, the test that a user who may only read says has failed.
	doubts map[api.UUID]checks.Plan
}

// A turn holds when things last happened to a card. A zero time is never.
type turn struct {
	busy, tested, doubted, ended, refused time.Time
}

// doubt asks for a card to be tested as soon as it is free.
func (s *schedule) doubt(uuid api.UUID, plan checks.Plan) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, pending := s.doubts[uuid]; !pending {
		s.doubts[uuid] = plan
	}
}

func (s *schedule) doubtOf(uuid api.UUID) (checks.Plan, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	plan, ok := s.doubts[uuid]
	return plan, ok
}

func (s *schedule) settle(uuid api.UUID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.doubts, uuid)
}

func (d *daemon) keepSchedule(ctx context.Context) {
	for ticks := time.Tick(beat); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		settings := d.settings.Load()
		if settings.SelftestInterval.Duration == 0 {
			continue
		}
		var due []api.UUID
		for _, uuid := range d.freeCards() {
			t := d.schedule.cards[uuid]
			if plan, ok := d.schedule.doubtOf(uuid); ok && time.Since(t.doubted) >= doubtEvery {
				if d.testUnasked(ctx, plan, uuid); t.refused.IsZero() {
					t.doubted = time.Now()
					d.schedule.settle(uuid)
				}
			} else if time.Since(t.tested) >= settings.SelftestInterval.Duration && time.Since(t.busy) >= settings.SelftestIdle.Duration {
				due = append(due, uuid)
			}
		}
		if due == nil {
			continue
		}
		if plan, err := checks.NewPlan(settings.SelftestLevel.Level, nil, api.Optional[uint64]{}, ""); err == nil {
			d.testUnasked(ctx, plan, due...)
		} else {
			d.log.Error("cannot plan a scheduled test", zap.Error(err))
		}
	}
}

// freeCards notes which cards are at work, and returns the others that are worth a test.
func (d *daemon) freeCards() (free []api.UUID) {
	c, h := d.cache.Load(), d.keeper.latest()
	for _, g := range c.GPUs {
		if g.ParentUUID != "" || g.Problem != nil {
			continue
		}
		if d.schedule.cards[g.UUID] == nil {
			d.schedule.cards[g.UUID] = &turn{}
		}
		t := d.schedule.cards[g.UUID]
		// A sample from before the end of the daemon's own test may show that test.
		isBusy := slices.ContainsFunc(c.Samples, func(s api.Sample) bool { return s.Index == g.Index && s.Time.After(t.ended.Add(beat)) && showsWork(s) })
		// A test tells nothing new of an unhealthy card, and would be in the way of its reset.
		isSound := slices.ContainsFunc(h.GPUs, func(x api.GPUHealth) bool { return x.UUID == g.UUID && !x.Verdict.WorseThan(api.Degraded) })
		if isBusy {
			t.busy = time.Now()
		} else if isSound && g.ComputeMode.Value != api.ComputeExclusiveProcess && time.Since(t.refused) >= retryAfter {
			free = append(free, g.UUID)
		}
	}
	return free
}

func showsWork(s api.Sample) bool {
	return s.UtilizationPercent.Value >= busyPercent || slices.ContainsFunc(s.Processes.Value, func(p api.Process) bool { return p.Kind != "graphics" })
}

// testUnasked stays out of the queue of tests. Its lease gives way to any that comes.
func (d *daemon) testUnasked(ctx context.Context, plan checks.Plan, cards ...api.UUID) {
	options := node.Options{Plan: plan, Scheduled: true}
	for _, uuid := range cards {
		options.GPUs = append(options.GPUs, string(uuid))
	}
	testing, cancel := context.WithTimeout(ctx, node.SelftestTimeout(plan.Level))
	defer cancel()
	report, err := node.Selftest(testing, options)
	if err != nil && len(cards) > 1 {
		// One card that CUDA_VISIBLE_DEVICES hides must not keep the others untested.
		for _, uuid := range cards {
			d.testUnasked(ctx, plan, uuid)
		}
		return
	}
	if err != nil {
		d.log.Warn("cannot run a scheduled test", zap.Error(err))
	}

	now := time.Now()
	for _, uuid := range cards {
		t := d.schedule.cards[uuid]
		t.ended, t.refused = now, time.Time{}
		isRefusal := func(g api.GPUReport) bool { return identity.CardOf(g.Identity).UUID == uuid && wasPutOff(g.Reason) }
		if report.Reason == api.ReasonStarting || report.Reason == api.ReasonPaused || slices.ContainsFunc(report.GPUs, isRefusal) {
			t.busy, t.refused = now, now
		} else {
			t.tested = now
		}
	}
	if slices.ContainsFunc(report.GPUs, func(g api.GPUReport) bool { return !wasPutOff(g.Reason) }) {
		d.onReport(report, "the daemon")
	}
}

// wasPutOff reports whether a test gave way or never began, and so says nothing of the card.
func wasPutOff(reason api.Reason) bool {
	return reason == api.ReasonBusy || reason == api.ReasonInterrupted || reason == api.ReasonPaused
}
