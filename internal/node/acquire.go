package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/lease/candidate"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/worker/pause"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Request asks for GPUs for a command.
type Request struct {
	Requirements
	// Command is what others see as the holder.
	Command string
	// Wait is how long to wait for GPUs to come free. With none, only self-tests are waited for.
	Wait time.Duration
	// Selftest has the chosen GPUs tested, and others chosen for those that do not pass.
	Selftest bool
	// Queued, if set, is told once that the request has to wait, and why.
	Queued func(error)
	// Tested, if set, gets the report of each self-test.
	Tested func(api.Report)
}

// An acquisition is a request on its way to being met.
type acquisition struct {
	Request
	*pool
	claim   *lease.Claim
	started time.Time
	// stale is set once anything may have changed since the last reading of the cards.
	stale bool
	// lastTest is when a self-test was last in the way.
	lastTest time.Time
}

// Acquire leases GPUs that meet the request. If there are too few, the error is a [*device.NoFitError].
func Acquire(ctx context.Context, request Request) (api.Selection, *lease.Claim, error) {
	a := &acquisition{
		Request: request, started: time.Now(),
		claim: lease.DirFromEnv().NewClaim(api.LeaseRun, request.Command, lease.Inherited()),
	}
	gpus, err := a.attempt(ctx)
	for a.waitForDriver(ctx, err) {
		gpus, err = a.attempt(ctx)
	}
	var selection api.Selection
	if a.pool != nil {
		selection = a.selection(gpus)
	}
	if err != nil {
		a.claim.Release()
		return selection, nil, err
	}
	return selection, a.claim, nil
}

// attempt starts from a new reading of the node, since after a pause its cards may be others.
func (a *acquisition) attempt(ctx context.Context) ([]api.GPU, error) {
	p, err := newPool(ctx, a.Requirements)
	if err != nil {
		return nil, err
	}
	if a.pool != nil {
		p.failed = a.failed
	}
	a.pool = p
	for {
		gpus, err := a.take(ctx)
		passed := true
		if err == nil && a.Selftest {
			passed, err = a.test(ctx, gpus)
		}
		if err != nil {
			return nil, err
		}
		if passed {
			return gpus, nil
		}
	}
}

// waitForDriver waits a moment, keeping the request's place, and reports whether to try again.
// It does so for a pause, and for a driver that goes away in the middle of a wait.
func (a *acquisition) waitForDriver(ctx context.Context, err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || a.Wait == 0 || problem.Code != api.ReasonPaused && (problem.Code != api.ReasonNoDriver || a.pool == nil) {
		return false
	}
	if a.pool != nil && a.claim.Queue(uuidsOf(a.members)) != nil {
		return false
	}
	a.announce(err)
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(250*time.Millisecond, a.timeLeft())):
		}
		if late := a.timeLeft() < 0; late || !pause.Current(ctx).Paused {
			return !late
		}
	}
}

// announce says once why the request waits. A self-test is most often over before that is worth saying.
func (a *acquisition) announce(why error) {
	if a.Queued != nil && (a.Wait > 0 || time.Since(a.started) > turnGrace) {
		a.Queued(why)
		a.Queued = nil
	}
}

func (a *acquisition) timeLeft() time.Duration {
	return cmp.Or(a.Wait, testLimit) - awake.Since(a.started)
}

// take reads the leases before the cards. A process that the driver then shows on a
// card with no lease is not the child of a self-test that has since ended.
func (a *acquisition) take(ctx context.Context) ([]api.GPU, error) {
	const shortestSleep, longestSleep = 20 * time.Millisecond, time.Second
	sleep := shortestSleep
	a.lastTest = time.Now()
	for first := true; ; first = false {
		leases, err := a.claim.State()
		err = cmp.Or(ctx.Err(), err)
		if err != nil {
			return nil, err
		}
		// There is no use in asking the driver while leases alone leave too few.
		leasesAllow := a.wouldFit(leases, candidate.AfterProcesses)
		if a.stale && !leasesAllow && a.hasObjection() {
			a.readStatus(ctx, a.source.Begin(ctx)) // a finding may have been cleared
			leasesAllow = a.wouldFit(leases, candidate.AfterProcesses)
		}
		if a.stale && leasesAllow {
			if err := a.refresh(ctx); err != nil {
				return nil, err
			}
			a.stale = false
		}

		gpus, err := a.choose(leases, candidate.AsIs)
		if err == nil {
			if held, err := a.claim.Hold(gpuUUIDs(gpus), leases); held || err != nil {
				return gpus, err
			}
			continue
		}
		noFit, ok := errors.AsType[*device.NoFitError](err)
		if !ok || noFit.Lasting || a.timeLeft() < 0 {
			return nil, err
		}
		// The first reading came before the leases were read, so it earns a second.
		if a.Wait == 0 && !a.willSoonBeFree(leases) && (!first || !leasesAllow) {
			return nil, err
		}

		wanted := a.wanted(noFit)
		if err := a.claim.Queue(wanted); err != nil {
			return nil, err
		}
		a.announce(noFit)
		// A job's processes may outlive its lease by a moment, so the first sleeps are short.
		limit := longestSleep
		if leasesAllow {
			limit = sleep
			sleep = min(2*sleep, longestSleep)
		} else {
			sleep = shortestSleep
		}
		a.await(ctx, leases, wanted, limit)
		a.stale = true
	}
}

// willSoonBeFree reports whether only self-tests are in the way, or waiters that are about to have their turn.
func (a *acquisition) willSoonBeFree(leases lease.State) bool {
	for _, card := range a.members {
		if slices.ContainsFunc(leases.Obstacles[card.UUID], lease.Entry.Brief) {
			a.lastTest = time.Now()
		}
	}
	return a.wouldFit(leases, candidate.AfterTurns) && time.Since(a.lastTest) < turnGrace
}

// wanted lists the GPUs that could ever do. Those who come later may have the rest.
func (a *acquisition) wanted(noFit *device.NoFitError) []api.UUID {
	return uuidsOf(sensor.Filter(a.members, func(c sensor.Card) bool {
		return !slices.ContainsFunc(noFit.Refusals, func(r device.Refusal) bool { return r.Lasting && r.GPU.Index == c.Index })
	}))
}

// await returns when a lease in the way ends, or a process on one of the cards, or the limit.
func (a *acquisition) await(ctx context.Context, leases lease.State, wanted []api.UUID, limit time.Duration) {
	exists := func(pid int) bool { return pid > 0 && !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }
	var pids []int
	for _, card := range a.members {
		for _, p := range health.ComputeProcesses(card.Sample) {
			if exists(p.PID) {
				pids = append(pids, p.PID)
			}
		}
	}
	ctx, cancel := awake.WithTimeout(ctx, min(limit, a.timeLeft()))
	defer cancel()
	a.claim.Await(ctx, leases, wanted, func() bool { return slices.ContainsFunc(pids, func(pid int) bool { return !exists(pid) }) })
}

// test runs the standard self-test under the lease. If a GPU does not pass, it is set
// aside, and the request goes back to its place in the queue.
func (a *acquisition) test(ctx context.Context, gpus []api.GPU) (passed bool, err error) {
	plan, err := checks.NewPlan(api.Standard, nil, api.Optional[uint64]{}, "")
	if err != nil {
		return false, err
	}
	options := Options{Kind: api.RunSelftest, Source: a.Source, Plan: plan, within: a.claim.Chain()}
	for _, g := range gpus {
		options.GPUs = append(options.GPUs, string(g.UUID))
	}
	testing, cancel := awake.WithTimeout(ctx, limits.Of(ctx).Timeout(time.Minute))
	defer cancel()
	report, err := Run(testing, options)
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		return false, err
	}
	if report.Reason == api.ReasonPaused || report.Node.Reason == api.ReasonPaused {
		return false, &api.Problem{Code: api.ReasonPaused, Message: "the self-test was cut short: " + report.Detail}
	}
	if a.Tested != nil {
		a.Tested(report)
	}
	if len(report.GPUs) == 0 || errcode.IsNodeWide(report.Node.Reason) {
		return false, &api.Problem{Code: report.Reason, Message: "the self-test could not run: " + report.Detail}
	}
	if objection := health.NodeObjection(report.Node); objection != nil {
		return false, objection
	}

	passed = true
	for _, g := range gpus {
		o := report.Outcome
		if i := slices.IndexFunc(report.GPUs, func(r api.GPUReport) bool { return r.Index == g.Index }); i >= 0 {
			o = report.GPUs[i].Outcome
		}
		if o.Verdict.WorseThan(api.Degraded) {
			a.failed[g.UUID] = &api.Problem{Code: o.Reason, Message: fmt.Sprintf("its self-test says %s: %s", o.Verdict, o.Detail)}
			passed = false
		} else if objection := health.PeerObjection(report.Findings, g.Identity); objection != nil && len(gpus) > 1 {
			a.failed[g.UUID] = objection
			passed = false
		}
	}
	if passed {
		return true, nil
	}
	a.stale = true
	return false, a.claim.Queue(slices.DeleteFunc(uuidsOf(a.members), func(uuid api.UUID) bool { return a.failed[uuid] != nil }))
}
