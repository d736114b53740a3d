package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

// afterBaseline keeps each figure that was below the baseline in a finding, until a run finds
// that figure up to it. A run that did not compare the figure, or had no baseline, clears nothing.
func afterBaseline(findings []api.Finding, report api.Report) []api.Finding {
	if report.Baseline != nil {
		findings = afterComparison(findings, api.Card{}, *report.Baseline, report)
	}
	for _, g := range report.GPUs {
		for _, c := range g.Checks {
			if card := identity.CardOf(g.Identity); c.Name == suite.BaselineCheck && identity.IsNamed(card) {
				findings = afterComparison(findings, card, c, report)
			}
		}
	}
	clearFindings(findings, api.Clearance{By: api.RemedyRecovery, Time: api.Some(report.Time)}, func(f *api.Finding) bool {
		return f.Code == codeBelowBaseline && len(f.Checks) == 0
	})
	return findings
}

func afterComparison(findings []api.Finding, card api.Card, c api.Check, report api.Report) []api.Finding {
	isMet := func(name string) bool {
		return slices.ContainsFunc(c.Parts, func(p api.Part) bool { return p.Name == name && p.Status == api.Pass })
	}
	for i := range findings {
		if f := &findings[i]; f.Code == codeBelowBaseline && f.Cleared == nil && identity.SameCard(f.Card, card) {
			f.Checks = slices.DeleteFunc(slices.Clone(f.Checks), isMet)
		}
	}
	if c.Status != api.Warn {
		return findings
	}
	findings, f := findOrAdd(findings, codeBelowBaseline, card, api.Some(report.Time))
	f.Diagnosis = ruleOf(codeBelowBaseline).after(f.Recurrences)
	f.Count++
	f.LastSeen = api.Some(report.Time)
	for _, p := range c.Parts {
		if p.Status == api.Warn && !slices.Contains(f.Checks, p.Name) {
			f.Checks = append(slices.Clip(f.Checks), p.Name)
		}
	}
	earlier := f.Evidence
	f.Evidence = []string{c.Detail} // the latest figures come first
	addEvidence(f, earlier...)
	return findings
}
