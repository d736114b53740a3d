// Package selftest tests one NVIDIA GPU for wrong results.
//
// Importing it opens nothing, but [Run] calls the driver in the caller's own
// process. On a failing GPU that can block for good or crash, and after some CUDA
// errors the process can never use a GPU again. The gpud command runs this package
// in child processes under deadlines. A caller that must outlive the GPU should ask
// the daemon to do so, through package client.
package selftest

import (
	"context"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Options chooses what [Run] does. The zero value runs the standard level with a fresh seed.
type Options struct {
	Level api.Level
	// Only limits the run to the named checks.
	Only []string
	// Seed replays an earlier run. It must be below 2^53.
	Seed api.Optional[uint64]
	// Shared says that other work is using the GPU, so slowness is no sign of a fault.
	Shared bool
	// Inject flips one bit of data, to rehearse a fault: "CHECK" or "CHECK:sm=N".
	Inject string
	// Progress, if set, is called with each check as it ends.
	Progress func(api.Check)
}

// Run tests the GPU or MIG instance with the given UUID, and returns a report that
// holds that one GPU. The error is for options that make no sense; whatever else
// goes wrong is in the report's verdict. When ctx ends, Run returns after the
// kernels then running.
//
// Run does not ask whether the GPU is busy. Above the quick level it takes all free
// memory for a moment. It restores the caller's CUDA context, frees what it
// allocated, and leaves the GPU's primary context in being. What needs several GPUs,
// the peer check and the comparisons between cards, is left to the command.
func Run(ctx context.Context, gpu api.UUID, options Options) (api.Report, error) {
	plan, err := checks.NewPlan(options.Level, options.Only, options.Seed, options.Inject)
	if err != nil {
		return api.Report{}, err
	}
	report := plan.NewReport()
	report.GPUs = append(report.GPUs, checks.Run(ctx, gpu, plan, checks.Options{Shared: options.Shared, Progress: options.Progress}))
	report.SpeedRevisions = suite.RevisionsOf(report.GPUs)
	health.JudgeRun(&report, time.Now())
	return report, nil
}
