package peer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpud/gpud/api"
)

// Results gathers a test's progress.
type Results struct {
	transfers map[transferKey]Transfer
	local     map[localKey]api.Check
	summaries map[string]Summary
	// directFaults holds the pairs on which direct access failed, and copies through the host did not.
	directFaults map[Pair]api.Reason
}

type transferKey struct {
	check string
	Pair
}

type localKey struct {
	check string
	gpu   int
}

// NewResults returns results that hold nothing yet.
func NewResults() *Results {
	return &Results{transfers: map[transferKey]Transfer{}, local: map[localKey]api.Check{}, summaries: map[string]Summary{}, directFaults: map[Pair]api.Reason{}}
}

// Add takes in one message.
func (r *Results) Add(p Progress) {
	switch {
	case p.Transfer != nil:
		r.transfers[transferKey{p.Transfer.Check, p.Transfer.Pair}] = *p.Transfer
	case p.LocalResult != nil:
		r.local[localKey{p.LocalResult.Check.Name, p.LocalResult.GPU}] = p.LocalResult.Check
	case p.Summary != nil:
		r.summaries[p.Summary.Check] = *p.Summary
	}
}

// HasEnded reports whether a check ran to its end.
func (r *Results) HasEnded(check string) bool {
	_, ended := r.summaries[check]
	return ended
}

// of lists a check's transfers in order.
func (r *Results) of(check string) []Transfer {
	transfers := slices.DeleteFunc(slices.Collect(maps.Values(r.transfers)), func(t Transfer) bool { return t.Check != check })
	slices.SortFunc(transfers, func(a, b Transfer) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	return transfers
}

// directFault says how a transfer failed, if an IOMMU or ACS could be the cause. Those fail every time, and only over PCIe.
func (t Transfer) directFault(hung bool) api.Reason {
	switch {
	case !t.isDirectOverPCIe(), t.Intermittent, t.Uncorrectable:
		return ""
	case t.Damage != "":
		return api.ReasonDirectCopyWrong
	case hung && t.Moving && !t.Proven:
		return api.ReasonDirectCopyHung
	}
	return ""
}

// SuspectsDirectAccess reports whether a staged test would tell the node's fault from the cards'.
// hung says whether the test ended in a hang.
func (r *Results) SuspectsDirectAccess(hung bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.transfers)), func(t Transfer) bool { return t.directFault(hung) != "" })
}

// After returns the results of a staged test that ran to its end, with the faults of this one
// that came before. Where the staged transfer is right, a suspect one's fault is the node's.
func (r *Results) After(staged *Results, hung bool) *Results {
	for key, t := range r.transfers {
		again, wasRepeated := staged.transfers[key]
		switch reason := t.directFault(hung); {
		case reason != "" && wasRepeated && again.Damage == "":
			staged.directFaults[t.Pair] = reason
		case t.Damage != "":
			staged.transfers[key] = t
		}
	}
	for key, c := range r.local {
		if c.Status != api.Pass {
			staged.local[key] = c
		}
	}
	return staged
}
