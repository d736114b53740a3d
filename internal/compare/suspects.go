package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// findSuspects groups the findings by node.
func (r *Result) findSuspects(nodes []node, findings []Finding) {
	byNode := make([][]Finding, len(nodes))
	for _, f := range findings {
		byNode[f.node] = append(byNode[f.node], f)
	}
	for number, own := range byNode {
		if len(own) == 0 {
			continue
		}
		slices.SortStableFunc(own, furthestFirst)
		s := Suspect{Origin: nodes[number][0].Origin, Verdict: own[0].Verdict, Reasons: []api.Reason{}, Findings: own}
		seen := map[api.Reason]bool{"": true}
		for _, f := range own {
			if !seen[f.Reason] {
				seen[f.Reason] = true
				s.Reasons = append(s.Reasons, f.Reason)
			}
		}
		r.Suspects = append(r.Suspects, s)
	}
	slices.SortStableFunc(r.Suspects, func(a, b Suspect) int {
		return cmp.Or(furthestFirst(a.Findings[0], b.Findings[0]), len(b.Findings)-len(a.Findings))
	})
}

func furthestFirst(a, b Finding) int {
	return cmp.Or(worstFirst(a, b), cmp.Compare(b.behind, a.behind))
}

// Hostlist returns the suspects' names, worst first, as scontrol takes them. It has no ranges, since a shell
// would expand their brackets. It leaves out the nodes that were only not judged, and those with no usable name.
func (r Result) Hostlist() (list string, unjudged, unnamed []Suspect) {
	var hosts []string
	seen := map[string]bool{}
	for _, s := range r.Suspects {
		switch {
		case !slices.ContainsFunc(s.Findings, isAgainstNode):
			unjudged = append(unjudged, s)
		case s.Host == s.Source || !isHostName(s.Host):
			unnamed = append(unnamed, s)
		case !seen[s.Host]:
			seen[s.Host] = true
			hosts = append(hosts, s.Host)
		}
	}
	return strings.Join(hosts, ","), unjudged, unnamed
}

// isAgainstNode is false where a verdict is unknown through no fault of the node's.
func isAgainstNode(f Finding) bool {
	excuses := []api.Reason{api.ReasonGPUsDisagree, api.ReasonNothingTested, api.ReasonNoMemory, api.ReasonStarting, api.ReasonDenied}
	return !errcode.IsDeferred(f.Reason) && !slices.Contains(excuses, f.Reason)
}

// isHostName refuses whatever a shell or scontrol would take for more than one node's name.
func isHostName(name string) bool {
	const longest = 253
	for i, c := range []byte(name) {
		isAlphanumeric := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		if !isAlphanumeric && (i == 0 || c != '-' && c != '.' && c != '_') {
			return false
		}
	}
	return name != "" && len(name) <= longest && !strings.EqualFold(name, "all") && !strings.EqualFold(name, "localhost")
}

func worstFirst(a, b Finding) int {
	switch {
	case a.Verdict.WorseThan(b.Verdict):
		return -1
	case b.Verdict.WorseThan(a.Verdict):
		return 1
	}
	return 0
}
