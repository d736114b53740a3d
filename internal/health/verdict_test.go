package health

import (
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
)

func outcome(verdict api.Verdict, reason api.Reason) api.Outcome {
	return api.Outcome{Verdict: verdict, Reason: reason, Detail: string(reason)}
}

func finding(code string, card api.Card) api.Finding {
	return api.Finding{Diagnosis: api.Diagnosis{Code: code, Severity: critical, Summary: code, Advice: "Act."}, Card: card}
}

// statusOf makes a status from its parts, with one GPU for each outcome.
func statusOf(node api.Outcome, findings []api.Finding, gpus ...api.Outcome) api.Health {
	h := api.Health{Node: Worst(nodeOutcomeOf(findings), node), Findings: findings}
	for i, o := range gpus {
		h.GPUs = append(h.GPUs, api.GPUHealth{Identity: api.Identity{Index: i, UUID: api.UUID(fmt.Sprint("GPU-a", i))}, Outcome: o})
	}
	rollUpStatus(&h)
	return h
}

func TestRollUp(t *testing.T) {
	sound := api.Outcome{Verdict: api.Healthy}
	slow := outcome(api.Degraded, "slow")
	busy := outcome(api.Unknown, "busy")
	wrong := outcome(api.Unhealthy, "wrong")
	missing := finding(codeMissing, api.Card{PCIPrefix: api.Some("0000:3b:00")})
	ofSwitch := finding("sxid_1", api.Card{PCIPrefix: api.Some("0000:c5:00")})
	ofSwitch.Component = nvSwitchAt(ofSwitch.Card)
	cleared := finding(codeFabricNotReady, api.Card{})
	cleared.Cleared = &api.Clearance{By: api.RemedyAck}

	for _, c := range []struct {
		status api.Health
		// first is the verdict with --gpu 0, and isRefused whether a job is kept off that GPU by the node.
		whole, first string
		isRefused    bool
	}{
		{statusOf(sound, nil, sound, sound), "healthy: ", "healthy: ", false},
		{statusOf(sound, nil, slow, busy), "unknown: gpu 1: busy", "degraded: gpu 0: slow", false},
		{statusOf(sound, nil, busy, wrong, wrong), "unhealthy: gpu 1: wrong", "unknown: gpu 0: busy", false},
		{statusOf(sound, nil, slow, outcome("new", "of a later release")), "new: gpu 1: of a later release", "degraded: gpu 0: slow", false},
		{statusOf(outcome(api.Unknown, "driver"), nil, sound, wrong), "unhealthy: gpu 1: wrong", "unknown: driver", false},
		{statusOf(outcome(api.Unknown, "driver"), nil, busy), "unknown: driver", "unknown: driver", false},
		{statusOf(api.Outcome{Verdict: api.Unknown, Reason: api.ReasonDriverHung, Detail: "hung"}, nil, sound), "unknown: hung", "unknown: hung", true},
		{statusOf(api.Outcome{Verdict: api.Unknown, Reason: api.ReasonStarting, Detail: "soon"}, nil, sound), "unknown: soon", "unknown: soon", false},
		{statusOf(sound, []api.Finding{missing}, sound), "unhealthy: 0000:3b:00: gpu_missing. Act.", "healthy: ", false},
		{statusOf(outcome(api.Unknown, "driver"), []api.Finding{missing}, sound), "unhealthy: 0000:3b:00: gpu_missing. Act.", "unknown: driver", false},
		{statusOf(sound, []api.Finding{finding(codeTooFew, api.Card{})}, slow), "unhealthy: missing_gpus. Act.", "degraded: gpu 0: slow", false},
		{statusOf(sound, []api.Finding{ofSwitch}, sound), "unhealthy: 0000:c5:00: sxid_1. Act.", "unhealthy: 0000:c5:00: sxid_1. Act.", true},
		{statusOf(sound, []api.Finding{finding(codeVersionMismatch, api.Card{})}, wrong), "unhealthy: version_mismatch. Act.", "unhealthy: version_mismatch. Act.", true},
		{statusOf(sound, []api.Finding{cleared}, sound), "healthy: ", "healthy: ", false},
	} {
		h := c.status
		if got := fmt.Sprint(h.Verdict, ": ", h.Detail); got != c.whole {
			t.Errorf("got %q, want %q", got, c.whole)
		}
		if got := Objection(h, h.GPUs[0].Identity); (got != nil) != c.isRefused {
			t.Errorf("%s: the objection is %v", c.whole, got)
		}
		err := Narrow(&h, []string{"0"})
		if got := fmt.Sprint(h.Verdict, ": ", h.Detail); got != c.first || err != nil {
			t.Errorf("%s, with --gpu 0: got %q (%v), want %q", c.whole, got, err, c.first)
		}

		// An older release saved no outcome of the node. One that the verdict rests on must come back.
		old := c.status
		old.Node = api.Outcome{}
		RestoreStatus(&old)
		if c.status.Node.Verdict == c.status.Verdict && old.Node != c.status.Node || old.Node.Verdict.WorseThan(c.status.Node.Verdict) {
			t.Errorf("%s: the node's outcome came back as %+v", c.whole, old.Node)
		}
	}
}

func TestJudgeRun(t *testing.T) {
	pass := api.Check{Status: api.Pass}
	for _, c := range []struct {
		gpu             api.GPUReport
		own, node, both api.Verdict
	}{
		{api.GPUReport{Checks: []api.Check{pass}}, api.Healthy, api.Healthy, api.Healthy},
		{api.GPUReport{Checks: []api.Check{{Status: api.Skip}}}, api.Unknown, api.Healthy, api.Unknown},
		{api.GPUReport{Checks: []api.Check{{Status: api.Warn, Reason: api.ReasonSlow}}}, api.Degraded, api.Healthy, api.Degraded},
		{api.GPUReport{Checks: []api.Check{pass, {Status: api.Fail, Reason: api.ReasonWrongResult}}}, api.Unhealthy, api.Healthy, api.Unhealthy},
		{api.GPUReport{Outcome: outcome(api.Unknown, api.ReasonTimeout), Checks: []api.Check{pass}}, api.Unknown, api.Healthy, api.Unknown},
		{api.GPUReport{Outcome: outcome(api.Unhealthy, api.ReasonVersionMismatch)}, api.Unknown, api.Unhealthy, api.Unhealthy},
	} {
		r := api.Report{GPUs: []api.GPUReport{c.gpu}}
		JudgeRun(&r, start)
		if r.GPUs[0].Verdict != c.own || r.Node.Verdict != c.node || r.Verdict != c.both {
			t.Errorf("%+v gave %s, %s and %s", c, r.GPUs[0].Verdict, r.Node.Verdict, r.Verdict)
		}
	}
}

func TestExcuseIfAllHung(t *testing.T) {
	hung, driverHung := problem(api.ReasonGPUHung), problem(api.ReasonDriverHung)
	for _, c := range []struct {
		problems []*api.Problem
		want     api.Reason
	}{
		{[]*api.Problem{hung}, api.ReasonDriverHung},
		{[]*api.Problem{hung, hung}, api.ReasonDriverHung},
		{[]*api.Problem{hung, driverHung}, api.ReasonDriverHung},
		{[]*api.Problem{hung, nil}, api.ReasonGPUHung},
		{[]*api.Problem{hung, problem(api.ReasonGPULost)}, api.ReasonGPUHung},
	} {
		ExcuseIfAllHung(c.problems)
		if c.problems[0].Code != c.want {
			t.Errorf("%v: want %s first", c.problems, c.want)
		}
	}
}
