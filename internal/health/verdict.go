package health

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
)

// GPUOutcome is one GPU's part in a node's verdict.
type GPUOutcome struct {
	api.Identity
	api.Outcome
}

// RollUp gives the verdict of a node, for every command: the worst of the node's own outcome,
// the findings that belong to none of its GPUs, and its GPUs' outcomes. The first of the worst
// gives the reason.
func RollUp(node api.Outcome, findings []api.Finding, gpus []GPUOutcome) api.Outcome {
	worst := Worst(node, api.Outcome{Verdict: api.Healthy})
	for _, f := range findings {
		worst = Worst(worst, withPlace(cmp.Or(f.Component.Name, f.PCIPrefix.Value), OutcomeOf(f)))
	}
	for _, g := range gpus {
		worst = Worst(worst, withPlace(format.Label(g.Identity), g.Outcome))
	}
	return worst
}

// Unexplained returns an outcome if it is worse than [RollUp] finds in the rest, and otherwise none.
// Counted into the node's own outcome, it then gives the reason only where nothing else does.
func Unexplained(o, node api.Outcome, findings []api.Finding, gpus []GPUOutcome) api.Outcome {
	if o.Verdict == "" || !o.Verdict.WorseThan(RollUp(node, findings, gpus).Verdict) {
		return api.Outcome{}
	}
	return o
}

func withPlace(place string, o api.Outcome) api.Outcome {
	if place != "" && o.Detail != "" {
		o.Detail = place + ": " + o.Detail
	}
	return o
}

// Worst returns the first of the worst outcomes. One with no verdict does not count.
func Worst(first api.Outcome, rest ...api.Outcome) api.Outcome {
	for _, o := range rest {
		if first.Verdict == "" || o.Verdict != "" && o.Verdict.WorseThan(first.Verdict) {
			first = o
		}
	}
	return first
}

// OutcomeOf is the worst that the standing findings call for, with the first that calls for it as its reason.
func OutcomeOf(findings ...api.Finding) api.Outcome {
	worst := api.Outcome{Verdict: api.Healthy}
	for _, f := range findings {
		verdict := api.Degraded
		switch {
		case f.Cleared == nil && f.Severity == critical:
			verdict = api.Unhealthy
		case f.Cleared != nil || f.Severity != warning:
			continue
		case f.Code == codeDoubtful, f.Code == codeCannotRun:
			verdict = api.Unknown
		}
		worst = Worst(worst, api.Outcome{Verdict: verdict, Reason: api.Reason(f.Code), Detail: f.Summary + ". " + f.Advice})
	}
	return worst
}

// isAbsence reports whether one of the node's findings is about a card that the driver does
// not list. That counts against the machine, and says nothing of its other cards.
func isAbsence(f api.Finding) bool {
	if f.Component.Kind != "" {
		return false
	}
	return identity.IsNamed(f.Card) || f.Code == codeTooFew || f.Code == string(api.EventProbeFailed)
}

// nodeOutcomeOf is what those of the node's findings call for that hold for every GPU.
func nodeOutcomeOf(findings []api.Finding) api.Outcome {
	findings = slices.DeleteFunc(slices.Clone(findings), isDirectCopyFault)
	findings = slices.DeleteFunc(findings, isOfNetwork)
	return RollUp(api.Outcome{}, slices.DeleteFunc(findings, isAbsence), nil)
}

// ExcuseIfAllHung keeps a hung driver from being taken for as many bad cards. It takes the
// problem, or nil, of each of a node's GPUs, and replaces each hang if no GPU answers.
func ExcuseIfAllHung(problems []*api.Problem) {
	if slices.ContainsFunc(problems, func(p *api.Problem) bool { return p == nil || !errcode.IsHang(p.Code) }) {
		return
	}
	for i, p := range problems {
		if p.Code == api.ReasonGPUHung {
			problems[i] = &api.Problem{Code: api.ReasonDriverHung, Message: "no GPU answers, so the driver may be at fault: " + p.Message}
		}
	}
}
