package node

import (
	"context"
	"errors"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/lease"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/worker"
)

func (r *run) runOn(ctx context.Context, card sensor.Card, request worker.Request) api.GPUReport {
	report := suite.NewGPUReport(card.GPU)
	request.GPUs = []api.Identity{card.Identity}
	problem := sensor.Unusable(card)
	if problem == nil {
		problem = r.admit(card, &request)
		if problem != nil {
			report.Processes = health.ComputeProcesses(card.Sample)
		}
	}
	if problem != nil {
		report.Outcome = errcode.Outcome(problem)
		report.NotCovered = []string{"everything"}
		return report
	}

	var failing *api.Check
	failure := worker.Run(ctx, worker.Task{
		Request: request, Env: worker.OnlyGPUs(request.GPUs), Bus: r.bus,
		Receive: func(m worker.Message) {
			switch {
			case m.Report != nil:
				m.Report.Identity = report.Identity
				m.Report.Unavailable = report.Unavailable
				report = *m.Report
				failing = nil
				return
			case m.Xids != nil:
				r.addXids(m.Xids)
				return
			case m.Failing != nil:
				failing = m.Failing
				return
			case m.Check != nil:
				report.Checks = append(report.Checks, *m.Check)
				failing = nil
			}
			r.progress(card.Identity, m)
		},
	})
	if failing != nil {
		report.Checks = append(report.Checks, *failing)
	}
	if failure != nil {
		if failure.Code == api.ReasonInterrupted && errors.Is(context.Cause(ctx), lease.ErrWanted) {
			failure.Message = "the scheduled test gave way to someone who wanted the GPU."
		}
		report.Outcome = errcode.Outcome(failure.Problem)
		report.NotCovered = append(report.NotCovered, "all that was to follow "+failure.Step.Name)
	}
	if links := card.Sample.NVLinks; links.Valid || card.Sample.Unavailable["nvlinks"] == api.Unsupported {
		report.Load.NVLinks = api.Some(len(nvml.ActiveLinks(links.Value)))
	}
	// In the default mode no job could be the cause, and a scheduled test would be put off for ever.
	if r.Scheduled && report.Reason == api.ReasonBusy && card.ComputeMode == api.Some(api.ComputeDefault) {
		report.Reason = api.ReasonDriverError
	}
	if !card.Sample.Processes.Valid && !card.Sample.MemoryUsedBytes.Valid {
		report.NotCovered = append(report.NotCovered, "whether the GPU was in use, which the driver does not say")
	}
	if report.Reason == api.ReasonNothingTested {
		report.Outcome = api.Outcome{} // the peer check may yet pass
	}
	return report
}

// admit refuses a busy GPU, or with Share cuts the request down to the quick level.
func (r *run) admit(card sensor.Card, request *worker.Request) *api.Problem {
	occupant := r.occupant(card)
	switch {
	case r.Scheduled && card.ComputeMode.Value == api.ComputeExclusiveProcess:
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: in exclusive mode, a test would make a starting job fail. Run 'gpud selftest' between jobs."}
	case occupant == "" && sensor.IsKeptForMPS(card):
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: in exclusive mode, the MPS server has its only context. Stop the server to test it."}
	case occupant == "":
		return nil
	case r.Scheduled, r.underTest[card.UUID]:
	case card.ComputeMode.Value == api.ComputeExclusiveProcess:
		occupant += ", in exclusive mode"
	case r.Share:
		if quick, ok := request.Plan.AtQuickLevel(); ok {
			request.Plan = quick
			request.Shared = true
			return nil
		}
	case slices.ContainsFunc(card.Sample.Processes.Value, func(p api.Process) bool { return p.Gone }):
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Waiting may not free it; see 'gpud status'."}
	case r.Kind == api.RunSelftest:
		return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Wait, or use 'gpud selftest --share' to run the quick level beside it."}
	}
	return &api.Problem{Code: api.ReasonBusy, Message: "not tested: " + occupant + ". Wait until it is free."}
}

func (r *run) addXids(xids []api.Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.xids = append(r.xids, xids...)
}

func (r *run) progress(gpu api.Identity, m worker.Message) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case m.Check != nil && r.OnCheck != nil:
		r.OnCheck(gpu, *m.Check)
	case m.Sample != nil && r.OnSample != nil:
		r.OnSample(gpu, *m.Sample)
	case m.Row != nil && r.OnRow != nil:
		r.OnRow(gpu, *m.Row)
	}
}
