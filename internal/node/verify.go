package node

import (
	"cmp"
	"context"
	"strconv"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/workload/checks"
)

// A Verification is the test that comes before an acknowledgement.
type Verification struct {
	// Outcome is healthy if the findings may be cleared. Those findings do not count in it.
	api.Outcome
	// Report is nil if no test ran.
	Report *api.Report
	// Findings are those that the acknowledgement would clear.
	Findings []api.Finding
}

// Verify runs a self-test on the GPUs whose findings a request would clear. It returns an error only for wrong usage.
func Verify(ctx context.Context, source status.Source, request api.AckRequest, plan checks.Plan) (Verification, error) {
	before := source.Get(ctx).Health
	ack, err := health.NewAck(request, before, nil, "")
	if err != nil {
		return Verification{}, err
	}
	gpus, err := ack.ToTest()
	v := Verification{Outcome: api.Outcome{Verdict: api.Healthy}, Findings: ack.Covered(before)}
	switch {
	case err != nil:
		return v, err
	case len(before.GPUs) == 0:
		v.Outcome = errcode.Outcome(&api.Problem{Code: api.ReasonNothingTested, Message: "no GPU can be tested just now: " + before.Detail})
		return v, nil
	case gpus == nil:
		return v, nil
	}

	options := Options{Kind: api.RunSelftest, Source: source, Plan: plan, judged: func(own api.Outcome) { v.Outcome = own }}
	for _, g := range gpus {
		options.GPUs = append(options.GPUs, nameOf(g))
	}
	report, err := Run(ctx, options)
	if err != nil {
		return v, err
	}
	v.Report = &report
	after := source.Get(ctx).Health
	v.Findings = ack.Covered(after)
	v.Outcome = health.Worst(v.Outcome, health.OutcomeOf(ack.FaultsSince(after, gpus)...))
	return v, nil
}

// nameOf goes by the index only for a card that gave no UUID, since indices shift.
func nameOf(g api.Identity) string {
	return cmp.Or(string(g.UUID), strconv.Itoa(g.Index))
}
