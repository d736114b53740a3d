package report

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
)

const otherGPUs = "the node's other GPUs, which --gpu left out"

// Narrow leaves out the cards that --gpu does not name, and their part in the verdict.
func (d *Data) Narrow(names []string) error {
	cards, findings := d.Cards()
	if len(names) == 0 {
		return nil
	}
	var all api.Health
	for _, c := range cards {
		all.GPUs = append(all.GPUs, api.GPUHealth{Identity: c.Identity})
	}
	for _, f := range findings {
		all.Findings = append(all.Findings, f.Finding)
	}
	chosen, err := health.Choose(all, names, d.Events...)
	if err != nil && len(cards) == 0 {
		return nil // the page says why no GPU can be named
	} else if err != nil {
		return err
	}

	d.Inventory = slices.DeleteFunc(d.Inventory, func(g api.GPU) bool { return !chosen.Includes(g.Identity) })
	d.Readings = slices.DeleteFunc(d.Readings, func(s api.Sample) bool {
		return !slices.ContainsFunc(d.Inventory, func(g api.GPU) bool { return g.UUID == s.UUID })
	})
	d.Events = slices.DeleteFunc(d.Events, func(e api.Event) bool {
		return !chosen.Has(e.Card) && (e.UUID != "" || slices.ContainsFunc(cards, func(c Card) bool { return c.Has(e.Card) }))
	})
	for _, g := range chosen {
		if g.Index < 0 && g.UUID != "" && !slices.ContainsFunc(d.Inventory, func(known api.GPU) bool { return known.UUID == g.UUID }) {
			g.Unavailable = map[string]api.Absence{}
			g.Problem = &api.Problem{Code: api.ReasonNoGPU, Message: "the driver does not list this card. The report has what the history says of it."}
			d.Inventory = append(d.Inventory, g)
		}
	}
	d.NewFindings = slices.DeleteFunc(d.NewFindings, chosen.LeavesOut)
	if d.Status != nil {
		chosen.NarrowStatus(d.Status)
	}
	for _, r := range d.Tests() {
		chosen.NarrowRun(r)
	}
	if slices.ContainsFunc(cards, func(c Card) bool { return !chosen.Includes(c.Identity) }) && !d.Narrowed {
		d.Narrowed = true
		d.NotCovered = append(d.NotCovered, otherGPUs)
	}
	d.judge()
	return nil
}
