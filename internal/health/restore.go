package health

import (
	"strings"

	"github.com/gpud/gpud/api"
)

// These are for readers of saved files, and of an older daemon's answers. They fill in
// the fields that older releases did not write, so that no other code has to know.

// RestoreStatus completes a status that has been read.
func RestoreStatus(h *api.Health) {
	RestoreFindings(h.Findings)
	for _, g := range h.GPUs {
		RestoreFindings(g.Findings)
	}
	h.Node = RestoreNode(h.Outcome, h.Node, h.Findings, statusOutcomes(h))
}

// RestoreRun completes a report that has been read.
func RestoreRun(r *api.Report) {
	switch {
	case r.Kind != "":
	case r.Level == "":
		r.Kind = api.RunBurn
	default:
		r.Kind = api.RunSelftest
	}
	for _, g := range r.GPUs {
		RestoreFindings(g.Findings)
	}
	r.Node = RestoreNode(r.Outcome, r.Node, r.Findings, runOutcomes(r))
}

// RestoreNode gives the node whatever part of a saved verdict nothing else in the file accounts for.
func RestoreNode(saved, node api.Outcome, findings []api.Finding, gpus []GPUOutcome) api.Outcome {
	wasSaved := node.Verdict != ""
	node = Worst(node, nodeOutcomeOf(findings))
	rolledUp := RollUp(node, findings, gpus)
	if saved.Verdict.WorseThan(rolledUp.Verdict) || !wasSaved && saved.Verdict == rolledUp.Verdict && saved != rolledUp {
		return saved
	}
	return node
}

// RestoreFindings completes findings that have been read, in place.
func RestoreFindings(findings []api.Finding) {
	for i := range findings {
		f := &findings[i]
		if strings.HasPrefix(f.Code, sxidPrefix) && f.Component.Kind == "" {
			f.Component = nvSwitchAt(f.Card)
		}
		if f.Code == codeSlow && f.Cleared == nil && len(f.Checks) == 0 {
			for _, line := range f.Evidence {
				check, _, _ := strings.Cut(line, ",") // as in "pcie, seed 7: ..."
				addCheck(f, check)
			}
		}
	}
}
