package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

// afterBaseline keeps each figure that was below the baseline in a finding, until a run finds
// that figure up to it. A run that did not compare the figure, or had no baseline, clears nothing.
func afterBaseline(findings []api.Finding, report api.Report) []api.Finding {
	if report.Baseline != nil {
		findings = afterComparison(findings, codeBelowBaseline, api.Card{}, *report.Baseline, report.Time)
	}
	for _, g := range report.GPUs {
		for _, c := range g.Checks {
			if card := identity.CardOf(g.Identity); c.Name == suite.BaselineCheck && identity.IsNamed(card) {
				findings = afterComparison(findings, codeBelowBaseline, card, c, report.Time)
			}
		}
	}
	clearPassed(findings, codeBelowBaseline, report.Time)
	return findings
}

func afterComparison(findings []api.Finding, code string, card api.Card, c api.Check, now time.Time) []api.Finding {
	isMet := func(name string) bool {
		return slices.ContainsFunc(c.Parts, func(p api.Part) bool { return p.Name == name && p.Status == api.Pass })
	}
	for i := range findings {
		if f := &findings[i]; f.Code == code && f.Cleared == nil && identity.SameCard(f.Card, card) {
			f.Checks = slices.DeleteFunc(slices.Clone(f.Checks), isMet)
		}
	}
	if c.Status != api.Warn {
		return findings
	}
	findings, f := findOrAdd(findings, code, card, api.Some(now))
	f.Diagnosis = ruleOf(code).after(f.Recurrences)
	countOccurrence(f, api.Some(now))
	for _, p := range c.Parts {
		if p.Status == api.Warn {
			addCheck(f, p.Name)
		}
	}
	earlier := f.Evidence
	f.Evidence = []string{c.Detail} // the latest figures come first
	addEvidence(f, earlier...)
	return findings
}
