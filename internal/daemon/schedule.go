package daemon

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/workload/checks"
)

const (
	// retryAfter is the least wait for a card that looked idle, and then could not be had.
	retryAfter = 10 * time.Second
	// triesApart, in units of the retry limit, lets a passing trouble end before a test that could not run is tried again.
	triesApart = 10
	// retestEvery bounds how often other users' reports can have a card tested.
	retestEvery = time.Minute
)

// A schedule decides when the daemon tests a card by itself.
type schedule struct {
	// cards belongs to the goroutine of runSchedule.
	cards map[api.UUID]*cardTimes

	mutex sync.Mutex
	// retests holds, by card, the test that a user who may only read says has failed.
	retests map[api.UUID]checks.Plan

	// unusedBaseline is why the last test had no baseline, where one is set.
	unusedBaseline atomic.Pointer[string]
}

// A cardTimes holds when things last happened to a card. A zero time is never.
type cardTimes struct {
	busy, tested, retested, ended, refused, deepTried time.Time
	// failures counts the latest tests in a row that could not run. works is set if the last one could.
	failures int
	works    bool
}

// requestRetest asks for a card to be tested as soon as it is free.
func (s *schedule) requestRetest(uuid api.UUID, plan checks.Plan) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if _, pending := s.retests[uuid]; !pending {
		s.retests[uuid] = plan
	}
}

func (s *schedule) retestOf(uuid api.UUID) (checks.Plan, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	plan, ok := s.retests[uuid]
	return plan, ok
}

func (s *schedule) dropRetest(uuid api.UUID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.retests, uuid)
}

func (d *daemon) runSchedule(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-awake.NextTick(tick):
		}
		settings := d.settings.Load()
		if settings.SelftestInterval.Duration == 0 {
			continue
		}
		var due []api.UUID
		for _, uuid := range d.freeCards() {
			t := d.schedule.cards[uuid]
			switch plan, ok := d.schedule.retestOf(uuid); {
			case ok && time.Since(t.retested) >= retestEvery:
				d.runScheduledTest(ctx, plan, uuid)
				if t.refused.IsZero() {
					t.retested = time.Now()
					d.schedule.dropRetest(uuid)
				}
			case d.isDueDeepTest(uuid):
				d.runDeepTest(ctx, uuid)
			case t.failures == 1 && time.Since(t.ended) >= triesApart*d.limits.Retry:
				due = append(due, uuid)
			case time.Since(t.tested) >= settings.SelftestInterval.Duration && time.Since(t.busy) >= settings.SelftestIdle.Duration:
				due = append(due, uuid)
			}
		}
		if due == nil {
			continue
		}
		if plan, err := checks.NewPlan(settings.SelftestLevel.Level, nil, api.Optional[uint64]{}, ""); err == nil {
			d.runScheduledTest(ctx, plan, due...)
		} else {
			d.log.Error("cannot plan a scheduled test", zap.Error(err))
		}
	}
}

// freeCards notes which cards are at work, and returns the others that are worth a test.
func (d *daemon) freeCards() (free []api.UUID) {
	c := d.cache.Load()
	h := d.tracker.latest()
	for _, g := range c.GPUs {
		if g.ParentUUID != "" || g.Problem != nil {
			continue
		}
		if d.schedule.cards[g.UUID] == nil {
			d.schedule.cards[g.UUID] = &cardTimes{}
		}
		t := d.schedule.cards[g.UUID]
		// A sample from before the end of the daemon's own test may show that test.
		isBusy := false
		for i, s := range c.Samples {
			if s.Index == g.Index && s.Time.After(t.ended.Add(tick)) && health.SeemsInUse(c.GPUs[i], s) {
				isBusy = true
			}
		}
		// A test tells nothing new of an unhealthy card, and would be in the way of its reset.
		isUsable := slices.ContainsFunc(h.GPUs, func(x api.GPUHealth) bool {
			return x.UUID == g.UUID && (!x.Verdict.WorseThan(api.Degraded) || health.AwaitsTest(x.Outcome))
		})
		if isBusy {
			t.busy = time.Now()
		} else if isUsable && g.ComputeMode.Value != api.ComputeExclusiveProcess && time.Since(t.refused) >= retryAfter {
			free = append(free, g.UUID)
		}
	}
	return free
}

// runScheduledTest stays out of the queue of tests. Its lease gives way to any that comes.
func (d *daemon) runScheduledTest(ctx context.Context, plan checks.Plan, cards ...api.UUID) {
	options := node.Options{Kind: api.RunSelftest, Source: d.source(""), Plan: plan, Baseline: d.baseline(), Scheduled: true}
	for _, uuid := range cards {
		options.GPUs = append(options.GPUs, string(uuid))
	}
	testing, cancel := awake.WithTimeout(ctx, d.limits.Timeout(node.SelftestTimeout(plan.Level)))
	defer cancel()
	report, err := node.Run(testing, options)
	if err != nil && len(cards) > 1 {
		// One card that CUDA_VISIBLE_DEVICES hides must not keep the others untested.
		for _, uuid := range cards {
			d.runScheduledTest(ctx, plan, uuid)
		}
		return
	}
	if err != nil {
		d.log.Warn("cannot run a scheduled test", zap.Error(err))
	}

	now := time.Now()
	for _, uuid := range cards {
		t := d.schedule.cards[uuid]
		t.ended = now
		t.refused = time.Time{}
		isRefusal := func(g api.GPUReport) bool {
			return identity.CardOf(g.Identity).UUID == uuid && errcode.IsDeferred(g.Reason)
		}
		if report.Node.Reason == api.ReasonStarting || report.Node.Reason == api.ReasonPaused || slices.ContainsFunc(report.GPUs, isRefusal) {
			t.busy = now
			t.refused = now
		} else {
			t.tested = now
		}
	}
	d.countFailures(report)
}

// countFailures raises a finding for each card on which a second test in a row could not run.
func (d *daemon) countFailures(report api.Report) {
	if len(report.GPUs) == 0 {
		// No card was reached, so a second try at once would fare no better.
		for _, t := range d.schedule.cards {
			t.failures = 0
		}
	}
	var failed []api.GPUReport
	for _, g := range report.GPUs {
		t := d.schedule.cards[g.UUID]
		if t == nil || errcode.IsDeferred(g.Reason) {
			continue
		}
		t.works = len(g.Checks) > 0 && g.Verdict != api.Unknown
		// What no new process can do is the node's problem already.
		if (g.Reason == api.ReasonDriverError || g.Reason == api.ReasonCrashed) && d.driverProblem() == nil {
			t.failures++
		} else {
			t.failures = 0
		}
		if t.failures > 1 {
			failed = append(failed, g)
		}
	}
	othersWork := false
	for _, t := range d.schedule.cards {
		othersWork = othersWork || t.works
	}
	for _, g := range failed {
		d.tracker.addFailureToRun(g, othersWork)
	}
}
