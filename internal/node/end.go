package node

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker/limits"
)

// end is the end of every run: it judges the results, records them, and adds the findings that stand.
func (r *run) end(ctx context.Context) api.Report {
	readings := r.lastReadings(ctx)
	r.release()
	r.report.SpeedRevisions = suite.RevisionsOf(r.report.GPUs)
	compare.SiblingSpeeds(r.report.GPUs)
	r.judgeByBaseline()
	health.JudgeRun(&r.report, time.Now())
	r.Source.Settings.Overrides().ApplyToRun(&r.report)
	if r.judged != nil {
		r.judged(r.report.Outcome)
	}

	rest := r.report
	rest.GPUs = slices.DeleteFunc(slices.Clone(rest.GPUs), func(g api.GPUReport) bool { return slices.Contains(r.recorded, g.UUID) })
	st := r.query.EndRun(ctx, &rest, readings, r.xids)
	r.report.Recorded = rest.Recorded || len(r.recorded) > 0
	st.CountIn(&r.report, r.wereChosen() || host.Confined())
	return r.report
}

// wereChosen reports whether the caller asked for only some GPUs.
func (r *run) wereChosen() bool {
	_, isRestricted := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	return len(r.GPUs) > 0 || isRestricted
}

// recordFailure keeps a failed check at once, since the process may not live to the run's end.
func (r *run) recordFailure(ctx context.Context, g api.GPUReport) {
	if !slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Status == api.Fail }) {
		return
	}
	part := r.report
	part.GPUs = []api.GPUReport{g}
	health.JudgeRun(&part, time.Now())
	r.Source.Settings.Overrides().ApplyToRun(&part)
	r.query.EndRun(ctx, &part, sensor.ReadingsOf(r.Cards), nil)

	r.mutex.Lock()
	defer r.mutex.Unlock()
	if part.Recorded {
		r.recorded = append(r.recorded, g.UUID)
	}
	if r.Failed != nil {
		r.Failed(part.GPUs[0])
	}
}

// lastReadings returns the readings from before the run. After a burn those are old, and it takes new ones.
func (r *run) lastReadings(ctx context.Context) sensor.Readings {
	if r.readProblem != nil {
		return sensor.Readings{Problem: r.readProblem}
	}
	cards := r.Cards
	mayBeStuck := slices.ContainsFunc(r.report.GPUs, func(g api.GPUReport) bool { return errcode.IsHang(g.Reason) })
	if r.Kind == api.RunBurn && !mayBeStuck && ctx.Err() == nil {
		cards, _ = sensor.Refresh(ctx, cards, cards) // if the driver has failed, the earlier readings stay
	}
	return sensor.ReadingsOf(cards)
}

// excuseIfAllHung goes by the run's outcome for each GPU that it had, and by the first reading for the others.
func (r *run) excuseIfAllHung() {
	var problems []*api.Problem
	for _, g := range r.report.GPUs {
		problems = append(problems, &api.Problem{Code: g.Reason, Message: g.Detail})
	}
	for _, card := range r.Cards {
		if !slices.ContainsFunc(r.report.GPUs, func(g api.GPUReport) bool { return g.Index == card.Index }) {
			problems = append(problems, card.Problem)
		}
	}
	health.ExcuseIfAllHung(problems)
	for i := range r.report.GPUs {
		if g := &r.report.GPUs[i]; g.Reason != problems[i].Code {
			g.Outcome = errcode.Outcome(problems[i])
		}
	}
}

// recordFailureEarly keeps a failure from being lost with a process that is killed while it waits for another GPU.
// The GPUs of a test or a bench mostly end together, and their report is then recorded whole.
func (r *run) recordFailureEarly(ctx context.Context, g api.GPUReport, allEnded <-chan struct{}) {
	if r.Kind != api.RunBurn {
		select {
		case <-allEnded:
			return
		case <-time.After(limits.Of(ctx).Stall):
		}
	}
	r.recordFailure(ctx, g)
}
