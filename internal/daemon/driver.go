package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
)

// cudaEvery is how many checks there are to one that starts CUDA too, which costs far more.
const cudaEvery = 5

// checkDriver starts the driver in a fresh process now and then. The sensor has the old
// library mapped, and so goes on working after an upgrade that fails every new job.
func (d *daemon) checkDriver(ctx context.Context) {
	var problem *api.Problem
	for checks := 1; ; checks++ {
		wait := d.settings.Load().DriverCheckInterval.Duration
		if errcode.Of(problem) == api.ReasonCrashed { // perhaps for want of descriptors or processes, which soon passes
			wait = min(wait, retryAfter)
		}
		withCUDA := true
		done := make(chan struct{})
		select {
		case <-ctx.Done():
			return
		case done = <-d.awaitedDriverChecks:
		case <-d.driverChecks:
		case <-time.After(wait):
			// What stands may be CUDA's, so only a check that starts CUDA can clear it.
			withCUDA = checks%cudaEvery == 0 || d.driverProblem() != nil
		}
		if d.cache.Load().Problem != nil {
			close(done)
			continue // each new sensor is such a check
		}
		problem = sensor.CheckDriver(ctx, withCUDA)
		if (problem != nil || withCUDA) && !errcode.IsDeferred(errcode.Of(problem)) {
			d.tracker.setDriverProblem(problem)
		}
		close(done)
		time.Sleep(d.limits.Retry) // a container that keeps failing must not keep this spinning
	}
}

// driverProblem is what the latest check met.
func (d *daemon) driverProblem() *api.Problem {
	return d.tracker.published.Load().snapshot.DriverProblem
}

func isDriverFault(reason api.Reason) bool {
	return errcode.IsNodeWide(reason) && errcode.Outcome(&api.Problem{Code: reason}).Verdict == api.Unhealthy
}

// confirmDriver checks the driver at once if a run has found it broken, or working, and the
// daemon thought otherwise. The run is not believed, since it may have had libraries of its
// own. It reports whether the daemon now holds the fault that the run met.
func (d *daemon) confirmDriver(ctx context.Context, report api.Report) bool {
	met, known := report.Node.Reason, errcode.Of(d.driverProblem())
	hasWorked := slices.ContainsFunc(report.GPUs, func(g api.GPUReport) bool { return len(g.Checks) > 0 })
	if isDriverFault(met) && met != known || isDriverFault(known) && hasWorked {
		d.awaitDriverCheck(ctx)
	}
	return isDriverFault(met) && met == d.tracker.latest().Node.Reason
}

// awaitDriverCheck gives up in time for the caller's answer. The check then goes on without it.
func (d *daemon) awaitDriverCheck(ctx context.Context) {
	ctx, cancel := awake.WithTimeout(ctx, status.RecordLimit-time.Second)
	defer cancel()
	done := make(chan struct{})
	select {
	case d.awaitedDriverChecks <- done:
	case <-ctx.Done():
		wake(d.driverChecks)
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}
