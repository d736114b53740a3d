package health

import (
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
)

// AfterReport adds the faults that a self-test proved. A pass clears nothing,
// since a card that computes wrongly may do so only at times.
func AfterReport(findings []api.Finding, report api.Report) []api.Finding {
	if report.Injected {
		return findings
	}
	for _, g := range report.GPUs {
		card := cardOf(g.Identity)
		for _, check := range g.Checks {
			if check.Reason != api.ReasonWrongResult && check.Reason != api.ReasonUncorrectableECC {
				continue
			}
			var f *api.Finding
			findings, f = standing(findings, string(check.Reason), card, api.Some(report.Time))
			f.Diagnosis, f.Count, f.LastSeen = kindOf(f.Code).after(f.Recurrences), f.Count+1, api.Some(report.Time)
			addEvidence(f, fmt.Sprintf("%s, seed %d: %s", check.Name, report.Seed, check.Detail))
		}
	}
	return findings
}

// Acknowledge clears, in place, the standing findings that are chosen.
func Acknowledge(findings []api.Finding, isChosen func(*api.Finding) bool, now time.Time, user, note string) {
	remedy(findings, api.Clearance{By: api.RemedyAck, Time: api.Some(now), User: user, Note: note}, isChosen)
}
