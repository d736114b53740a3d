package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// Overrides gives a site's own severities, by code. An Xid's code is as in "xid_79".
type Overrides map[string]api.Severity

const hintOverridden = "The configuration sets this severity."

// apply gives an entry the site's severity.
func (o Overrides) apply(code string, e entry) entry {
	severity, ok := o[code]
	if !ok || severity == e.severity {
		return e
	}
	// An action that contradicts the severity would leave an operator guessing.
	isWeak := !stronger(e.action, restartJob)
	switch {
	case severity == critical && isWeak && IsNumbered(code):
		e.action = resetGPU
	case severity == critical && isWeak:
		e.action = inspect
	case severity == info && !isWeak, severity == warning && e.action == none && !IsNumbered(code):
		e.action = watch
	}
	if IsNumbered(code) || severity == info {
		e.hint = ""
	}
	e.severity = severity
	e.hint = strings.TrimSpace(e.hint + " " + hintOverridden)
	return e
}

// ApplyToFindings brings the standing findings into line with the settings, in place, whichever
// rule raised them. An Xid's severity rests on its line, so it is settled as that is read.
func (o Overrides) ApplyToFindings(findings []api.Finding) {
	for i := range findings {
		f := &findings[i]
		wanted := cmp.Or(o[f.Code], f.DefaultSeverity, f.Severity)
		if f.Cleared != nil || wanted == f.Severity || !slices.Contains(Codes(), f.Code) {
			continue
		}
		r := ruleOf(f.Code)
		if wanted == f.DefaultSeverity {
			d := r.about(f.Component, f.Recurrences)
			f.Severity, f.Action, f.Advice = wanted, d.Action, d.Advice
			f.DefaultSeverity = ""
			continue
		}
		e := r.escalated(f.Recurrences)
		f.DefaultSeverity = cmp.Or(f.DefaultSeverity, f.Severity)
		if f.Severity == f.DefaultSeverity {
			e.action = f.Action // its rule may have chosen another than the catalogue's
		}
		e.severity = f.DefaultSeverity
		e = o.apply(f.Code, e)
		advice := e.componentAdvice()
		if identity.IsNamed(f.Card) {
			advice = e.advice()
		}
		f.Severity, f.Action, f.Advice = e.severity, e.action, strings.TrimSpace(advice+" "+e.hint)
	}
}

// ApplyToRun judges a run's checks as their findings are judged. It follows [JudgeRun].
func (o Overrides) ApplyToRun(r *api.Report) {
	if len(o) == 0 {
		return
	}
	for i := range r.GPUs {
		g := &r.GPUs[i]
		var outcomes []api.Outcome
		rest := slices.Clone(g.Checks)
		for j, c := range rest {
			if outcome, ok := o.outcomeOf(c, c.Name+": "+c.Detail); ok {
				outcomes = append(outcomes, outcome)
				rest[j] = api.Check{Status: api.Warn}
			}
		}
		if outcomes == nil {
			continue
		}
		if g.Outcome == outcomeOfChecks(g.Checks) {
			g.Outcome = api.Outcome{}
		}
		g.Outcome = Worst(g.Outcome, append(outcomes, outcomeOfChecks(rest))...)
	}
	if c := r.Baseline; c != nil && r.Node.Reason == c.Reason {
		if outcome, ok := o.outcomeOf(*c, c.Detail); ok {
			r.Node = outcome
		}
	}
	o.ApplyToFindings(r.Findings)
	rollUpRun(r)
}

// outcomeOf reports whether a check has found a fault to which the site gives its own severity.
func (o Overrides) outcomeOf(c api.Check, detail string) (_ api.Outcome, isOverridden bool) {
	severity, ok := o[string(c.Reason)]
	outcome := OutcomeOf(api.Finding{Diagnosis: api.Diagnosis{Code: string(c.Reason), Severity: severity}})
	if outcome.Verdict != api.Healthy {
		outcome.Detail = detail
	}
	return outcome, ok && (c.Status == api.Warn || c.Status == api.Fail)
}
