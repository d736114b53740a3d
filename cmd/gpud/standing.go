package main

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/node"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
)

// recordLimit allows for the daemon's write to disk.
const recordLimit = 5 * time.Second

// selftestWithStanding runs a test, hands its report to the daemon, and counts in what stood
// against the cards. That is looked up beside the test, from the readings that precede it.
func selftestWithStanding(ctx context.Context, options node.Options) (api.Report, error) {
	settings, err := config.LoadIfPermitted(nil)
	if err != nil {
		return api.Report{}, err
	}
	seen, known := make(chan sensor.View, 1), make(chan status.Known, 1)
	defer close(seen)
	options.Seen = func(view sensor.View) { seen <- view }
	go func() { known <- status.Ask(ctx, &settings, func() sensor.View { return <-seen }) }()
	report, err := node.Selftest(ctx, options)
	if err != nil || len(report.GPUs) == 0 {
		return report, err
	}
	before := <-known
	handOver(ctx, report)
	before.CountIn(&report)
	return report, nil
}

// handOver gives a report to the daemon, if there is one. It goes ahead even after an interrupt.
func handOver(ctx context.Context, report api.Report) {
	if report.Injected || len(report.GPUs) == 0 {
		return
	}
	report.GPUs = slices.Clone(report.GPUs)
	for i := range report.GPUs {
		report.GPUs[i].Burn = nil // the daemon keeps none, and it could pass the limit on a request
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordLimit)
	defer cancel()
	daemon := newClient(ctx)
	defer daemon.Close()
	_, err := daemon.Record(ctx, report)
	if code := errcode.Of(err); err != nil && code != api.ReasonNoDaemon && (code != api.ReasonDenied || report.Verdict == api.Unhealthy) {
		printNotes("the daemon did not record this test: " + err.Error())
	}
}
