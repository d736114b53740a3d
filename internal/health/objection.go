package health

import (
	"slices"

	"github.com/gpud/gpud/api"
)

// Objection says why a GPU must not be given to a job, or returns nil. Another card's absence is no reason.
func Objection(h api.Health, id api.Identity) *api.Problem {
	believed := slices.DeleteFunc(findingsOn(h, id), func(f api.Finding) bool { return f.Code == codeDoubtful })
	if o := OutcomeOf(believed...); o.Verdict.WorseThan(api.Degraded) {
		return &api.Problem{Code: o.Reason, Message: "it is " + string(o.Verdict) + ": " + o.Detail + " See 'gpud status'."}
	}
	return NodeObjection(h.Node)
}

// NodeObjection says why a node's own outcome keeps every GPU from a job, or returns nil.
// Of the unknowns, only a failure to start the driver does: the job would meet it too.
func NodeObjection(node api.Outcome) *api.Problem {
	switch {
	case node.Verdict == api.Unhealthy:
		return &api.Problem{Code: node.Reason, Message: "the node is unhealthy: " + node.Detail + " See 'gpud status'."}
	case node.Verdict == api.Unknown && slices.Contains(startFailures, node.Reason):
		return &api.Problem{Code: node.Reason, Message: "the node cannot run a job: " + node.Detail + " See 'gpud status'."}
	}
	return nil
}

// PeerObjection says why the node's findings keep a GPU from a job on several, or returns nil.
func PeerObjection(findings []api.Finding, id api.Identity) *api.Problem {
	for _, f := range findings {
		if o := OutcomeOf(f); isDirectCopyFault(f) && o.Verdict == api.Unhealthy && slices.Contains(f.Between, slotOf(id)) {
			return &api.Problem{Code: o.Reason, Message: "it can be used only alone: " + f.Summary + ". See 'gpud status'."}
		}
	}
	return nil
}
