package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/suite"
)

// JudgeRun gives each GPU the verdict that its checks call for, and the run its verdict and its length.
func JudgeRun(r *api.Report, now time.Time) {
	r.Node = Worst(r.Node, api.Outcome{Verdict: api.Healthy})
	if c := r.Baseline; c != nil && c.Reason != "" {
		r.Node = Worst(r.Node, errcode.Outcome(&api.Problem{Code: c.Reason, Message: c.Detail}))
	}
	for i := range r.GPUs {
		g := &r.GPUs[i]
		g.Outcome = Worst(g.Outcome, outcomeOfChecks(g.Checks))
		if errcode.IsNodeWide(g.Reason) {
			// The fault is the driver's. It says nothing of the card, which was not tested.
			r.Node = Worst(r.Node, errcode.Outcome(&api.Problem{Code: g.Reason, Message: g.Detail}))
			g.Verdict = api.Unknown
		}
	}
	r.DurationSeconds = now.Sub(r.Time).Seconds()
	r.Time = r.Time.UTC().Truncate(time.Millisecond)
	addDirectCopyFinding(r)
	rollUpRun(r)
}

// outcomeOfChecks is unknown at best if none passed: a pass must be earned.
func outcomeOfChecks(checks []api.Check) api.Outcome {
	var worst api.Outcome
	for _, c := range checks {
		if c.Reason != "" {
			worst = Worst(worst, errcode.Outcome(&api.Problem{Code: c.Reason, Message: c.Name + ": " + c.Detail}))
		}
	}
	if !slices.ContainsFunc(checks, func(c api.Check) bool { return suite.IsCorrect(c.Status) }) {
		return Worst(worst, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNothingTested, Detail: "no chosen check applies to this GPU. Choose others."})
	}
	return Worst(worst, api.Outcome{Verdict: api.Healthy})
}

// AddRunProblem counts a problem of the whole run in.
func AddRunProblem(r *api.Report, problem *api.Problem) {
	r.Node = Worst(r.Node, errcode.Outcome(problem))
	rollUpRun(r)
}

func rollUpRun(r *api.Report) {
	r.Outcome = RollUp(r.Node, r.Findings, runOutcomes(r))
}

func runOutcomes(r *api.Report) []GPUOutcome {
	outcomes := make([]GPUOutcome, len(r.GPUs))
	for i, g := range r.GPUs {
		outcomes[i] = GPUOutcome{g.Identity, g.Outcome}
	}
	return outcomes
}

// CountIn adds the findings that stand at the end of a run to its report, and lowers the
// verdicts to what they call for. If the run's GPUs were chosen, the absence of others is only a note.
func CountIn(r *api.Report, h api.Health, wereChosen bool) {
	r.NetworkPorts = h.NetworkPorts
	var tested Choice
	for i := range r.GPUs {
		g := &r.GPUs[i]
		tested = append(tested, api.GPU{Identity: g.Identity})
		g.Findings = standingBeforeRun(*r, *g, findingsOn(h, g.Identity))
		g.Outcome = Worst(g.Outcome, OutcomeOf(g.Findings...))
	}
	for _, f := range h.Findings {
		isListed := f.Code == string(r.Node.Reason) || isAbsence(f) && tested.Has(f.Card)
		if !isListed {
			r.Findings = slices.DeleteFunc(r.Findings, func(own api.Finding) bool { return isDirectCopyFault(own) && own.Code == f.Code })
			r.Findings = append(r.Findings, f)
		}
	}
	r.Node = Worst(r.Node, nodeOutcomeOf(r.Findings))
	if wereChosen && len(r.GPUs) > 0 {
		tested.NarrowRun(r)
	}
	rollUpRun(r)
}

// standingBeforeRun leaves out what this very run has cleared, has raised, or was stopped by and says itself.
func standingBeforeRun(r api.Report, g api.GPUReport, findings []api.Finding) (standing []api.Finding) {
	if len(findings) == 0 {
		return nil
	}
	after := AfterReport(slices.Clone(findings), r)
	for i, f := range findings {
		wasRaised := f.FirstSeen.Value.Equal(r.Time) && after[i].Count > f.Count
		stoppedRun := len(g.Checks) == 0 && f.Code == string(g.Reason)
		if after[i].Cleared == nil && !wasRaised && !stoppedRun {
			standing = append(standing, f)
		}
	}
	return standing
}
