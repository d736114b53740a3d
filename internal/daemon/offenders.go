package daemon

import (
	"context"
	"reflect"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/workload/checks"
)

// addJobFaults remembers those that are on this daemon's cards.
func (t *tracker) addJobFaults(faults ...kernlog.JobFault) {
	if faults == nil {
		return
	}
	snapshot := t.latestSnapshot()
	for _, f := range health.AttributeFaults(faults, snapshot) {
		t.state.JobFaults = t.state.JobFaults.With(f)
	}
}

// addUnloggedFault takes NVML's report of an Xid, where there is no log to tell more.
func (t *tracker) addUnloggedFault(event api.Event) {
	if f, ok := kernlog.JobFaultOf(&event); ok {
		t.addJobFaults(f)
	}
}

func (t *tracker) noteDeepTest(report api.Report, g api.GPUReport) {
	if report.Kind == api.RunSelftest && report.Level == api.Deep {
		t.state.JobFaults = t.state.JobFaults.WithDeepTest(g.UUID, report.Time)
	}
}

// judgeJobFaults reports whether it has changed a finding.
func (t *tracker) judgeJobFaults() bool {
	before := t.state.Findings
	t.state.JobFaults, t.state.Findings = t.state.JobFaults.Judge(before, time.Now())
	return !reflect.DeepEqual(before, t.state.Findings)
}

// isDueDeepTest reports whether jobs keep faulting on a card that has been idle long enough.
func (d *daemon) isDueDeepTest(uuid api.UUID) bool {
	t := d.schedule.cards[uuid]
	isIdle := time.Since(t.busy) >= d.settings.Load().SelftestIdle.Duration
	return isIdle && time.Since(t.deepTried) > health.FaultWindow && d.tracker.published.Load().jobFaults.WantsDeepTest(uuid, time.Now())
}

// runDeepTest tries again soon only if the card could not be had.
func (d *daemon) runDeepTest(ctx context.Context, uuid api.UUID) {
	t := d.schedule.cards[uuid]
	plan, err := checks.NewPlan(api.Deep, nil, api.Optional[uint64]{}, "")
	if err != nil {
		d.log.Error("cannot plan a deep test", zap.Error(err))
	} else {
		d.log.Info("jobs keep faulting on a GPU, so it gets a deep test", zap.String("uuid", string(uuid)))
		d.runScheduledTest(ctx, plan, uuid)
	}
	if t.refused.IsZero() {
		t.deepTried = time.Now()
	}
}
