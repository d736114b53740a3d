package daemon

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/sensor"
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
		withCUDA := checks%cudaEvery == 0
		select {
		case <-ctx.Done():
			return
		case <-d.driverChecks:
			withCUDA = true
		case <-time.After(wait):
		}
		if d.cache.Load().Problem != nil {
			continue // each new sensor is such a check
		}
		// What stands may be CUDA's, so only a check that starts CUDA can clear it.
		withCUDA = withCUDA || d.tracker.published.Load().snapshot.DriverProblem != nil
		problem = sensor.CheckDriver(ctx, withCUDA)
		if (problem != nil || withCUDA) && !wasDeferred(errcode.Of(problem)) {
			d.tracker.setDriverProblem(problem)
		}
		time.Sleep(tick) // a container that keeps failing must not keep this spinning
	}
}
