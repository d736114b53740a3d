package daemon

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/worker/pause"
	"github.com/gpud/gpud/internal/workload/checks"
)

// progressRoom holds every check of hundreds of GPUs, so that a test never waits for its reader.
const progressRoom = 4096

// A testQueue has the daemon's self-tests take turns, in the order that they came.
type testQueue struct {
	streams, turn chan struct{}
}

func newTestQueue() testQueue {
	return testQueue{streams: make(chan struct{}, streamLimit), turn: make(chan struct{}, 1)}
}

func (d *daemon) postSelftest(w http.ResponseWriter, r *http.Request) error {
	var request api.SelftestRequest
	if err := readRequest(w, r, &request); err != nil {
		return err
	}
	options, timeout, err := d.planSelftest(request)
	if err != nil {
		return err
	}
	options.Source = d.source(peerOf(r).name())
	options.ForOrdinaryUser = peerOf(r).uid != 0
	if problem := pause.Problem(r.Context()); problem != nil {
		return refusal{http.StatusServiceUnavailable, problem}
	}
	select {
	case d.tests.streams <- struct{}{}:
		defer func() { <-d.tests.streams }()
	default:
		return refuse(http.StatusTooManyRequests, api.ReasonOverLimit, "%d self-tests are running or waiting already. Try again later.", streamLimit)
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	lines := make(chan api.SelftestProgress, progressRoom)
	go func() {
		defer close(lines)
		if report, err := d.selftest(ctx, options, timeout, func(p api.SelftestProgress) { lines <- p }); err != nil {
			lines <- api.SelftestProgress{Error: problemOf(err)}
		} else {
			lines <- api.SelftestProgress{Report: &report}
		}
	}()

	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	_ = control.Flush() // the first line finds out whether the caller is there
	for line := range lines {
		_ = control.SetWriteDeadline(time.Now().Add(d.limits.Transfer))
		if _, err := w.Write(encode(line)); err != nil || control.Flush() != nil {
			cancel()
		}
	}
	return nil
}

func (d *daemon) planSelftest(r api.SelftestRequest) (options node.Options, timeout time.Duration, err error) {
	if r.Share && r.Level == "" {
		r.Level = api.Quick
	}
	if r.ExpectGPUs < 0 {
		return options, 0, errcode.Usagef("cannot use %d for expect_gpus. Give a whole number from 0.", r.ExpectGPUs)
	}
	options = node.Options{Kind: api.RunSelftest, GPUs: r.GPUs, Share: r.Share, ExpectGPUs: r.ExpectGPUs}
	options.Plan, err = checks.NewPlan(r.Level, r.Only, r.Seed, r.Inject)
	if err != nil {
		return options, 0, err
	}
	if known := d.cache.Load().GPUs; known != nil {
		_, err = identity.Named(known, r.GPUs)
		if err != nil {
			return options, 0, err
		}
	}
	timeout, err = durationOf("timeout_seconds", r.TimeoutSeconds)
	return options, cmp.Or(timeout, d.limits.Timeout(node.SelftestTimeout(options.Plan.Level))), err
}

// selftest waits for its turn, and then tests for at most timeout.
func (d *daemon) selftest(ctx context.Context, options node.Options, timeout time.Duration, progress func(api.SelftestProgress)) (api.Report, error) {
	select {
	case d.tests.turn <- struct{}{}:
	default:
		progress(api.SelftestProgress{Waiting: true})
		select {
		case d.tests.turn <- struct{}{}:
		case <-ctx.Done():
			return api.Report{}, &api.Problem{Code: api.ReasonInterrupted, Message: "interrupted before the test began. Ask again."}
		}
	}
	defer func() { <-d.tests.turn }()

	ctx, cancel := awake.WithTimeout(ctx, timeout)
	defer cancel()
	options.OnCheck = func(gpu api.Identity, check api.Check) { progress(api.SelftestProgress{GPU: &gpu, Check: &check}) }
	options.Baseline = d.baseline()
	return node.Run(ctx, options)
}
