package node

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Selftest tests the chosen GPUs at once, and then compares them with each other.
// Like Burn and Bench, it returns an error only for wrong usage.
func Selftest(ctx context.Context, options Options) (api.Report, error) {
	r, err := runOnAll(ctx, options, worker.Request{Role: worker.Selftest})
	if err != nil {
		return api.Report{}, err
	}
	if options.Plan.Has(checks.Peer) {
		r.checkPeers(ctx)
	}
	compare.SiblingDigests(r.report.GPUs)
	return r.finish(), nil
}

// Burn loads the chosen GPUs for a time. If ctx ends sooner, it reports on what ran.
func Burn(ctx context.Context, options Options, duration time.Duration) (api.Report, error) {
	r, err := runOnAll(ctx, options, worker.Request{Role: worker.Burn, Duration: duration})
	if err != nil {
		return api.Report{}, err
	}
	return r.finish(), nil
}

// Bench times the kernels on the chosen GPUs. The rows go to options.Progress.
func Bench(ctx context.Context, options Options) (api.Report, error) {
	r, err := runOnAll(ctx, options, worker.Request{Role: worker.Bench})
	if err != nil {
		return api.Report{}, err
	}
	return r.finish(), nil
}

func (r *run) finish() api.Report {
	r.release()
	compare.SiblingSpeeds(r.report.GPUs)
	suite.Finish(&r.report)
	return r.report
}

// SelftestTimeout is how long a self-test may take unless its caller says otherwise.
func SelftestTimeout(level api.Level) time.Duration {
	if level == api.Deep {
		return 5 * time.Minute
	}
	return time.Minute
}
