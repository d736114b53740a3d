package report

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/suite"
)

// Narrow leaves out the cards that --gpu does not name, and their part in the verdict.
func (d *Data) Narrow(names []string) error {
	cards, findings := d.Cards()
	if len(names) == 0 || len(cards) == 0 {
		return nil
	}
	var all api.Health
	for _, c := range cards {
		all.GPUs = append(all.GPUs, api.GPUHealth{Identity: c.Identity})
	}
	for _, f := range findings {
		all.Findings = append(all.Findings, f.Finding)
	}
	chosen, err := status.Choose(all, names)
	if err != nil {
		return err
	}
	isOut := func(id api.Identity) bool {
		return !slices.ContainsFunc(chosen, func(c api.GPU) bool {
			return identity.SameDevice(c.Identity, id) || c.UUID != "" && c.UUID == id.ParentUUID || id.UUID != "" && c.ParentUUID == id.UUID
		})
	}
	isOfAnother := func(card api.Card) bool {
		return !chosen.Has(card) && slices.ContainsFunc(cards, func(c Card) bool { return c.Has(card) })
	}
	forget := func(o *api.Outcome) {
		if IsOfACard(*o) {
			*o = api.Outcome{Verdict: api.Healthy}
		}
	}

	d.Inventory = slices.DeleteFunc(d.Inventory, func(g api.GPU) bool { return isOut(g.Identity) })
	d.Events = slices.DeleteFunc(d.Events, func(e api.Event) bool { return isOfAnother(e.Card) })
	d.NewFindings = slices.DeleteFunc(d.NewFindings, func(f api.Finding) bool { return isOfAnother(f.Card) })
	if h := d.Status; h != nil {
		h.GPUs = slices.DeleteFunc(h.GPUs, func(g api.GPUHealth) bool { return isOut(g.Identity) })
		forget(&h.Outcome)
		for _, f := range h.Findings {
			h.Outcome = suite.Worst(h.Outcome, health.OutcomeOf(f))
		}
		for _, g := range h.GPUs {
			h.Outcome = suite.Worst(h.Outcome, labelled(g.Identity, g.Outcome))
		}
	}
	for _, r := range d.Tests() {
		r.GPUs = slices.DeleteFunc(r.GPUs, func(g api.GPUReport) bool { return isOut(g.Identity) })
		forget(&r.Outcome)
		for _, g := range r.GPUs {
			r.Outcome = suite.Worst(r.Outcome, labelled(g.Identity, g.Outcome))
		}
		if len(r.GPUs) == 0 {
			r.Outcome = suite.Worst(r.Outcome, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNothingTested, Detail: "none of the chosen GPUs was tested."})
		}
	}
	if left, _ := d.Cards(); len(left) < len(cards) && !d.IsNarrowed() {
		d.NotCovered = append(d.NotCovered, otherGPUs)
	}
	forget(&d.Outcome)
	d.judge()
	return nil
}

const otherGPUs = "the node's other GPUs, which --gpu left out"

// IsNarrowed reports whether the node has GPUs that the report leaves out.
func (d *Data) IsNarrowed() bool {
	return slices.Contains(d.NotCovered, otherGPUs)
}
