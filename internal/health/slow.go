package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// A "slow" finding lists the checks that have yet to pass again and, for the peer check, the far ends of the slow copies.

func addSlowCheck(f *api.Finding, name string, report api.Report, g api.GPUReport) {
	if addCheck(f, name) {
		f.Evidence = f.Evidence[:min(len(f.Evidence), maxEvidence-1)] // each slow check gets a line
	}
	if name != suite.PeerCheck {
		return
	}
	for _, other := range report.GPUs {
		if copyTo(g, other).Reason == api.ReasonSlow || copyTo(other, g).Reason == api.ReasonSlow {
			addBetween(f, []string{slotOf(other.Identity)})
		}
	}
}

// dropPassedChecks takes a GPU whose speeds were judged. A peer check counts only if it covered each slow pair.
func dropPassedChecks(findings []api.Finding, report api.Report, g api.GPUReport) {
	hasPassed := func(name string) bool {
		return slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Name == name && c.Status == api.Pass })
	}
	for i := range findings {
		f := &findings[i]
		if f.Code != codeSlow || f.Cleared != nil || !isOn(*f, g.Identity) {
			continue
		}
		if hasPassed(suite.PeerCheck) && containsAll(peersAtFullSpeed(report, g), f.Between) {
			f.Between = nil
		}
		f.Checks = slices.DeleteFunc(slices.Clone(f.Checks), func(name string) bool {
			return hasPassed(name) && (name != suite.PeerCheck || len(f.Between) == 0)
		})
	}
}

// peersAtFullSpeed lists the slots of the GPUs whose copies to and from this one were timed, and passed.
func peersAtFullSpeed(report api.Report, g api.GPUReport) (slots []string) {
	for _, other := range report.GPUs {
		if other.SpeedsJudged && copyTo(g, other).Status == api.Pass && copyTo(other, g).Status == api.Pass {
			slots = append(slots, slotOf(other.Identity))
		}
	}
	return slots
}

// copyTo returns the zero value if the run made no such copy.
func copyTo(from, to api.GPUReport) api.PeerCopy {
	for _, p := range from.Peers {
		if p.To == to.Index {
			return p
		}
	}
	return api.PeerCopy{}
}
