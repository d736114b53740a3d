package status

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/status/local"
)

const (
	// AnswerLimit is how long the daemon is waited for.
	AnswerLimit = local.DaemonTimeout
	// RecordLimit allows for the daemon's write to disk, and its check of the driver.
	RecordLimit = 5 * time.Second
)

// Daemon is what a [Source] needs of the daemon. A command reaches it by [Remote], and the daemon passes itself.
type Daemon interface {
	Health(context.Context) (api.Health, error)
	Record(context.Context, api.Report) (api.Receipt, error)
}

// Client is what this package uses of the socket's client.
type Client interface {
	Daemon
	Daemon(context.Context) (api.Daemon, error)
	Ack(context.Context, api.AckRequest) (api.Acknowledgement, error)
}

// Remote returns the daemon behind a client.
func Remote(c Client) Daemon {
	return remote{c}
}

type remote struct{ Client }

// Health gives a daemon that has just started, as by this very call under systemd, a moment to read the GPUs.
func (r remote) Health(ctx context.Context) (api.Health, error) {
	h, err := r.Client.Health(ctx)
	if err == nil && len(h.GPUs) == 0 {
		r.awaitStart(ctx)
		h, err = r.Client.Health(ctx)
	}
	if err == nil {
		health.RestoreStatus(&h) // the daemon may be of an older release
	}
	return h, err
}

func (r remote) awaitStart(ctx context.Context) {
	const limit = 1500 * time.Millisecond
	for started := time.Now(); time.Since(started) < limit; time.Sleep(10 * time.Millisecond) {
		if d, err := r.Daemon(ctx); err != nil || d.State != api.DaemonStarting {
			return
		}
	}
}

// isWorthRecording is false of a rehearsal, and of a run that says nothing of the cards or the driver.
func isWorthRecording(report api.Report) bool {
	ran := slices.ContainsFunc(report.GPUs, func(g api.GPUReport) bool { return !errcode.IsDeferred(g.Reason) })
	return !report.Injected && (ran || errcode.IsNodeWide(report.Node.Reason))
}

// handOver gives a run's report to the daemon. The origin says whether one answered.
func (s Source) handOver(ctx context.Context, report api.Report) (isRecorded bool, origin Origin) {
	report.GPUs = slices.Clone(report.GPUs)
	for i := range report.GPUs {
		report.GPUs[i].Burn = nil // the daemon keeps none, and it could pass the limit on a request
	}
	ctx, cancel := awake.WithTimeout(ctx, RecordLimit)
	defer cancel()
	receipt, err := s.Daemon.Record(ctx, report)
	origin = OriginAfter(err)
	// Any user's test is sent, so a refusal is news only if a fault goes unrecorded.
	isRoutine := origin == Local || errcode.Of(err) == api.ReasonDenied && report.Verdict != api.Unhealthy
	if err != nil && !isRoutine {
		s.warn("the daemon did not record this test: " + err.Error())
	}
	return receipt.Recorded, origin
}
