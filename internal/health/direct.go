package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// The findings of direct copies over PCIe that fail, while those through the host are right.
const (
	codeDirectCopyWrong = string(api.ReasonDirectCopyWrong)
	codeDirectCopyHung  = string(api.ReasonDirectCopyHung)
)

const hintDirectCopy = "Copies through the host are right, so the cards are not at fault. Turn off the IOMMU (or set iommu=pt) and ACS, " +
	"or in a virtual machine enable ATS. Then run 'gpud selftest --only peer'."

// isDirectCopyFault reports whether one of the node's findings matters only to a job on several GPUs.
func isDirectCopyFault(f api.Finding) bool {
	return f.Code == codeDirectCopyWrong || f.Code == codeDirectCopyHung
}

// slotOf names a card by its place, since the fault stays there if the card is swapped.
func slotOf(id api.Identity) string {
	return cmp.Or(id.PCI.Value, string(id.UUID))
}

// afterDirectCopies raises one finding for all the pairs of a run that failed. It is cleared once
// all its cards have been tested together, with no such failure. A reboot does not change what causes it.
func afterDirectCopies(findings []api.Finding, report api.Report) []api.Finding {
	if raised := directCopyFinding(report); raised != nil {
		findings, f := findOrAdd(findings, raised.Code, api.Card{}, raised.LastSeen)
		f.Diagnosis = ruleOf(f.Code).after(f.Recurrences)
		countOccurrence(f, raised.LastSeen)
		addBetween(f, raised.Between)
		addEvidence(f, raised.Evidence...)
		return findings
	}
	var passed []string
	for _, g := range report.GPUs {
		if hasCopiedToAll(g) {
			passed = append(passed, slotOf(g.Identity))
		}
	}
	clearRecovered(findings, api.Some(report.Time), func(f *api.Finding) bool {
		return isDirectCopyFault(*f) && passed != nil && containsAll(passed, f.Between)
	})
	return findings
}

func containsAll(slots, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(slot string) bool { return !slices.Contains(slots, slot) })
}

func addBetween(f *api.Finding, slots []string) {
	f.Between = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Between, slots))))
}

// hasCopiedToAll reports whether a GPU's copies to the run's others were all made, and right.
func hasCopiedToAll(g api.GPUReport) bool {
	return len(g.Peers) > 0 && !slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Status == api.Fail || c.Status == api.Error })
}

// directCopyFinding returns the finding that a run's copies call for, or nil.
func directCopyFinding(report api.Report) *api.Finding {
	var reasons []api.Reason
	var indices []int
	for _, g := range report.GPUs {
		for _, p := range g.Peers {
			if p.Reason == api.ReasonDirectCopyWrong || p.Reason == api.ReasonDirectCopyHung {
				reasons = append(reasons, p.Reason)
				indices = append(indices, g.Index, p.To)
			}
		}
	}
	if reasons == nil {
		return nil
	}
	code, how := codeDirectCopyHung, "hung"
	if slices.Contains(reasons, api.ReasonDirectCopyWrong) {
		code, how = codeDirectCopyWrong, "were wrong"
	}
	slices.Sort(indices)
	indices = slices.Compact(indices)
	when := api.Some(report.Time)
	f := &api.Finding{
		Diagnosis: ruleOf(code).after(0), Count: 1, FirstSeen: when, LastSeen: when,
		Evidence: []string{fmt.Sprintf("seed %d: direct copies among gpu %s %s, and right through the host", report.Seed, format.Ranges(indices), how)},
	}
	for _, g := range report.GPUs {
		if slices.Contains(indices, g.Index) {
			f.Between = append(f.Between, slotOf(g.Identity))
		}
	}
	return f
}

// addDirectCopyFinding puts that finding in the report itself, where it counts even if nobody records the run.
func addDirectCopyFinding(r *api.Report) {
	if f := directCopyFinding(*r); f != nil && !slices.ContainsFunc(r.Findings, isDirectCopyFault) {
		r.Findings = append(r.Findings, *f)
	}
}
