package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

// A Choice is the cards that --gpu names. One that only a finding knows of has the index -1.
type Choice []api.GPU

// Choose takes the names of missing cards too.
func Choose(h api.Health, names []string) (chosen Choice, _ error) {
	var absent []api.GPU
	for _, f := range h.Findings {
		absent = append(absent, api.GPU{Identity: api.Identity{Index: -1, UUID: f.UUID, PCI: api.Optional[string]{Value: f.PCIPrefix.Value + ".0", Valid: f.PCIPrefix.Valid}}})
	}
	for _, name := range names {
		found, err := identity.Named(gpusOf(h), []string{name})
		if places := identity.Matching(absent, strings.TrimSpace(name)); err != nil && len(places) > 0 && !strings.HasPrefix(name, "-") {
			first := absent[places[0]]
			if !slices.ContainsFunc(places, func(i int) bool { return absent[i].Identity != first.Identity }) {
				found, err = []api.GPU{first}, nil
			}
		}
		if err != nil && len(h.GPUs) == 0 {
			return nil, &api.Problem{Code: cmp.Or(h.Reason, api.ReasonNoGPU), Message: "no GPU can be named just now: " + h.Detail}
		} else if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	return chosen, nil
}

// Has reports whether a finding's or an event's card is among the chosen.
func (c Choice) Has(card api.Card) bool {
	return slices.ContainsFunc(c, func(g api.GPU) bool { return identity.IsOn(card, g.Identity) })
}

// Narrow leaves out the cards that are not named, and their part in the node's verdict.
func Narrow(h api.Health, names []string) (api.Health, error) {
	if len(names) == 0 || len(h.GPUs) == 0 {
		return h, nil
	}
	chosen, err := Choose(h, names)
	if err != nil {
		return h, err
	}
	h.GPUs = slices.DeleteFunc(slices.Clone(h.GPUs), func(g api.GPUHealth) bool {
		return !slices.ContainsFunc(chosen, func(c api.GPU) bool { return c.Index == g.Index })
	})
	h.Leases = slices.DeleteFunc(slices.Clone(h.Leases), func(l api.Lease) bool {
		return !slices.ContainsFunc(chosen, func(c api.GPU) bool { return slices.Contains(l.GPUs, c.UUID) })
	})
	if strings.HasPrefix(h.Detail, "gpu ") {
		h.Outcome = health.OutcomeOf(h.Findings...)
		for _, g := range h.GPUs {
			g.Detail = format.Label(g.Identity) + ": " + g.Detail
			h.Outcome = suite.Worst(h.Outcome, g.Outcome)
		}
	}
	return h, nil
}
