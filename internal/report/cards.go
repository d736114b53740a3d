package report

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
)

// A Card joins what each part of a report says of one GPU or MIG instance. Any part may be nil.
type Card struct {
	api.GPU
	// Outcome is the worst of the parts'.
	api.Outcome
	Status         *api.GPUHealth
	Selftest, Burn *api.GPUReport
	Findings       []Finding
}

// A Finding knows whether it arose while the tests ran.
type Finding struct {
	api.Finding
	IsNew bool
}

// Cards returns every GPU that any part names, by index, and the findings that belong to none of them.
func (d *Data) Cards() (cards []Card, others []Finding) {
	for _, g := range d.Inventory {
		cards = append(cards, Card{GPU: g})
		if g.Problem != nil && (d.Status == nil || g.Index < 0) { // a status has no part for a card that is gone
			cards[len(cards)-1].Outcome = errcode.Outcome(g.Problem)
		}
	}
	join := func(id api.Identity, o api.Outcome, unavailable map[string]api.Absence) *Card {
		i := slices.IndexFunc(cards, func(c Card) bool { return identity.SameDevice(c.Identity, id) })
		if i < 0 {
			i = len(cards)
			cards = append(cards, Card{GPU: api.GPU{Identity: id, Unavailable: unavailable}})
		} else if cards[i].UUID == "" {
			cards[i].Identity = id
		}
		cards[i].Outcome = health.Worst(cards[i].Outcome, o)
		return &cards[i]
	}
	var unassigned []Finding
	if h := d.Status; h != nil {
		unassigned = addFindings(nil, h.Findings, false)
		for i, g := range h.GPUs {
			c := join(g.Identity, g.Outcome, nil)
			c.Status = &h.GPUs[i]
			c.Findings = addFindings(c.Findings, g.Findings, false)
		}
	}
	for _, r := range d.Tests() {
		if d.Status == nil {
			unassigned = addFindings(unassigned, r.Findings, false)
		}
		for i, g := range r.GPUs {
			c := join(g.Identity, g.Outcome, g.Unavailable)
			if r == d.Selftest {
				c.Selftest = &r.GPUs[i]
				if g.Reason == c.Reason { // the test says more than the finding that it left
					c.Outcome = health.Worst(g.Outcome, c.Outcome)
				}
			} else {
				c.Burn = &r.GPUs[i]
			}
			if c.Status == nil && (c.ParentUUID == "" || d.Status == nil) {
				c.Findings = addFindings(c.Findings, g.Findings, false)
			}
			c.Findings = addTestFindings(c.Findings, r, g)
		}
	}
	for _, f := range addFindings(unassigned, d.NewFindings, true) {
		if i := slices.IndexFunc(cards, func(c Card) bool { return c.ParentUUID == "" && c.Has(f.Card) }); i >= 0 {
			cards[i].Findings = addFindings(cards[i].Findings, []api.Finding{f.Finding}, f.IsNew)
		} else {
			others = append(others, f)
		}
	}

	for i := range cards {
		c := &cards[i]
		for _, f := range c.Findings {
			c.Outcome = health.Worst(c.Outcome, health.OutcomeOf(f.Finding))
		}
		// A status lists whole cards, and speaks for their instances.
		if parent := slices.IndexFunc(cards, func(p Card) bool { return p.UUID == c.ParentUUID }); c.Verdict == "" && c.ParentUUID != "" && parent >= 0 {
			c.Verdict = cards[parent].Verdict
		}
		c.Verdict = cmp.Or(c.Verdict, api.Unknown)
	}
	slices.SortStableFunc(cards, func(a, b Card) int { return cmp.Compare(a.Index, b.Index) })
	return cards, others
}

// Measured joins each tested GPU's self-test, burn and findings. The burn gives the clock, power and temperature.
func Measured(cards []Card) (gpus []api.GPUReport) {
	for _, c := range cards {
		if c.Selftest == nil && c.Burn == nil {
			continue
		}
		g := *cmp.Or(c.Selftest, c.Burn)
		if c.Selftest != nil && c.Burn != nil && len(c.Burn.Checks) > 0 {
			g.Checks = slices.Concat(g.Checks, c.Burn.Checks)
			g.Load = c.Burn.Load
		}
		g.Findings = nil
		for _, f := range c.Findings {
			g.Findings = append(g.Findings, f.Finding)
		}
		gpus = append(gpus, g)
	}
	return gpus
}

// Has reports whether a finding or an event is about this card.
func (c *Card) Has(card api.Card) bool {
	return identity.IsOn(card, c.Identity)
}

// addFindings replaces one that is there already with the later account of it.
func addFindings(findings []Finding, more []api.Finding, areNew bool) []Finding {
	for _, f := range more {
		if i := slices.IndexFunc(findings, func(x Finding) bool { return identity.SameFinding(x.Finding, f) }); i >= 0 {
			findings[i] = Finding{f, areNew || findings[i].IsNew}
		} else {
			findings = append(findings, Finding{f, areNew})
		}
	}
	return findings
}

// addTestFindings adds the findings that a daemon would make of a test, so that each fault has its advice without one.
func addTestFindings(findings []Finding, r *api.Report, g api.GPUReport) []Finding {
	alone := *r
	alone.GPUs = []api.GPUReport{g}
	for _, f := range health.AfterReport(nil, alone) {
		if !identity.IsNamed(f.Card) {
			continue // it is the node's
		}
		i := slices.IndexFunc(findings, func(x Finding) bool { return x.Code == f.Code })
		if i < 0 {
			findings = append(findings, Finding{f, true})
			continue
		}
		for _, line := range f.Evidence {
			if !slices.Contains(findings[i].Evidence, line) {
				findings[i].Evidence = append(slices.Clip(findings[i].Evidence), line)
			}
		}
	}
	return findings
}
