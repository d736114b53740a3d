package main

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/standing"
)

// recordLimit allows for the daemon's write to disk.
const recordLimit = 5 * time.Second

// withStanding runs a test, hands its report to the daemon, and counts in what stood against
// the cards. That is looked up beside the test, since NVML's getters take milliseconds each.
func withStanding(ctx context.Context, test func() (api.Report, error)) (api.Report, error) {
	settings, err := config.LoadIfPermitted(nil)
	if err != nil {
		return api.Report{}, err
	}
	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	known := make(chan standing.Known, 1)
	go func() { known <- standing.Ask(asking, &settings) }()
	report, err := test()
	if err != nil || len(report.GPUs) == 0 {
		return report, err
	}
	if !slices.ContainsFunc(report.GPUs, func(g api.GPUReport) bool { return !g.Verdict.WorseThan(api.Degraded) }) {
		time.AfterFunc(2*time.Second, stopAsking) // no pass is at stake
	}
	before := <-known
	handOver(report)
	before.CountIn(&report)
	return report, nil
}

// handOver gives a report to the daemon, if there is one. It goes ahead even after an interrupt.
func handOver(report api.Report) {
	if report.Injected || len(report.GPUs) == 0 {
		return
	}
	report.GPUs = slices.Clone(report.GPUs)
	for i := range report.GPUs {
		report.GPUs[i].Burn = nil // the daemon keeps none, and it could pass the limit on a request
	}
	ctx, cancel := context.WithTimeout(context.Background(), recordLimit)
	defer cancel()
	daemon := client.New("")
	defer daemon.Close()
	_, err := daemon.Record(ctx, report)
	if code := codeOf(err); err != nil && code != api.ReasonNoDaemon && (code != api.ReasonDenied || report.Verdict == api.Unhealthy) {
		printNotes("the daemon did not record this test: " + err.Error())
	}
}
