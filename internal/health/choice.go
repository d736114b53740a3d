package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// A Choice is the GPUs that --gpu names. A card that only a finding or an event knows of has the index -1.
type Choice []api.GPU

// Choose looks names up among a status's GPUs, and then among the cards that its findings or any of the events name.
func Choose(h api.Health, names []string, events ...api.Event) (Choice, error) {
	var chosen Choice
	for _, name := range names {
		found, err := identity.Named(gpusOf(h), []string{name})
		if err == nil {
			chosen = append(chosen, found...)
			continue
		}
		card, isMissing := missingCard(h.Findings, events, strings.TrimSpace(name))
		switch {
		case isMissing:
			chosen = append(chosen, card)
		case len(h.GPUs) == 0:
			why := h.Outcome
			if h.Node.Verdict == api.Unknown { // a card's fault may have given the verdict
				why = h.Node
			}
			return nil, &api.Problem{Code: cmp.Or(why.Reason, api.ReasonNoGPU), Message: "no GPU can be named just now: " + why.Detail}
		default:
			return nil, err
		}
	}
	return chosen, nil
}

// missingCard reports whether exactly one of the findings' and the events' cards answers to a name.
func missingCard(findings []api.Finding, events []api.Event, name string) (card api.GPU, ok bool) {
	var known []api.Card
	for _, f := range findings {
		known = append(known, f.Card)
	}
	for _, e := range events {
		if e.UUID != "" {
			known = append(known, e.Card)
		}
	}
	cards := make([]api.GPU, len(known))
	for i, c := range known {
		cards[i].Identity = api.Identity{Index: -1, UUID: c.UUID, PCI: c.PCIPrefix, Serial: api.Optional[string]{Value: c.Serial, Valid: c.Serial != ""}}
	}
	places := identity.Matching(cards, name)
	if len(places) == 0 || strings.HasPrefix(name, "-") {
		return card, false
	}
	card = cards[places[0]]
	for _, i := range places {
		if !identity.SameCard(known[i], known[places[0]]) {
			return card, false
		}
		card.Serial = cmp.Or(card.Serial, cards[i].Serial)
	}
	return card, true
}

// Has reports whether a finding's or an event's card is among the chosen.
func (c Choice) Has(card api.Card) bool {
	return slices.ContainsFunc(c, func(g api.GPU) bool { return identity.IsOn(card, g.Identity) })
}

// Includes reports whether a GPU is chosen. A card goes with its MIG instances, and an instance with its card.
func (c Choice) Includes(id api.Identity) bool {
	return slices.ContainsFunc(c, func(g api.GPU) bool {
		return identity.SameDevice(g.Identity, id) || g.UUID != "" && g.UUID == id.ParentUUID || id.UUID != "" && id.UUID == g.ParentUUID
	})
}

// NarrowStatus leaves out the other GPUs, and their part in the verdict.
func (c Choice) NarrowStatus(h *api.Health) {
	h.GPUs = slices.DeleteFunc(slices.Clone(h.GPUs), func(g api.GPUHealth) bool { return !c.Includes(g.Identity) })
	h.Leases = slices.DeleteFunc(slices.Clone(h.Leases), func(l api.Lease) bool {
		return !slices.ContainsFunc(c, func(g api.GPU) bool { return slices.Contains(l.GPUs, g.UUID) })
	})
	h.Findings, h.Notes = c.withoutAbsences(h.Node, h.Findings, h.Notes)
	rollUpStatus(h)
}

// ExcuseAbsences judges a status as if all the GPUs that it lists had been chosen.
func ExcuseAbsences(h *api.Health) {
	Choice(gpusOf(*h)).NarrowStatus(h)
}

// NarrowRun leaves out the other GPUs, and their part in the verdict.
func (c Choice) NarrowRun(r *api.Report) {
	r.GPUs = slices.DeleteFunc(slices.Clone(r.GPUs), func(g api.GPUReport) bool { return !c.Includes(g.Identity) })
	if len(r.GPUs) == 0 {
		r.Node = Worst(r.Node, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNothingTested, Detail: "none of the chosen GPUs was tested."})
	}
	r.Findings, r.Notes = c.withoutAbsences(r.Node, r.Findings, r.Notes)
	rollUpRun(r)
}

// LeavesOut reports whether a finding that belongs to no listed GPU is about a card that was not chosen.
func (c Choice) LeavesOut(f api.Finding) bool {
	return isAbsence(f) && !c.Has(f.Card)
}

// withoutAbsences turns the absence of other cards into notes. It keeps a finding that the node's own outcome rests on.
func (c Choice) withoutAbsences(node api.Outcome, findings []api.Finding, notes []string) ([]api.Finding, []string) {
	kept := findings[:0:0]
	for _, f := range findings {
		switch {
		case !c.LeavesOut(f) || f.Code == string(node.Reason):
			kept = append(kept, f)
		case f.Severity != info:
			notes = append(slices.Clip(notes), "Not counted against the chosen GPUs: "+RollUp(api.Outcome{}, []api.Finding{f}, nil).Detail)
		}
	}
	return kept, notes
}

// Narrow applies --gpu to a status. With no GPU to choose from, the status stays as it is.
func Narrow(h *api.Health, names []string) error {
	if len(names) == 0 || len(h.GPUs) == 0 {
		return nil
	}
	chosen, err := Choose(*h, names)
	if err != nil {
		return err
	}
	chosen.NarrowStatus(h)
	return nil
}
