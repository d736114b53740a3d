package health

import (
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/kernlog"
)

// AfterReport adds the faults that a self-test proved. A pass clears nothing,
// since a card that computes wrongly may do so only at times.
func AfterReport(findings []api.Finding, report api.Report) []api.Finding {
	if report.Injected {
		return findings
	}
	for _, g := range report.GPUs {
		card := api.Card{UUID: g.UUID, PCIPrefix: kernlog.PCIPrefix(g.PCI.Value), Serial: g.Serial.Value}
		for _, check := range g.Checks {
			var e entry
			switch check.Reason {
			case api.ReasonWrongResult:
				e = entry{critical, hardware, inspect, replace, "a self-test got a wrong result", "Distrust what it has computed."}
			case api.ReasonUncorrectableECC:
				e = entry{critical, hardware, resetGPU, replace, "a self-test met an uncorrectable ECC error", ""}
			default:
				continue
			}
			var f *api.Finding
			findings, f = standing(findings, string(check.Reason), card, api.Some(report.Time))
			f.Diagnosis, f.Count, f.LastSeen = e.escalated(f.Recurrences).diagnosis(f.Code), f.Count+1, api.Some(report.Time)
			if check.Reason == api.ReasonWrongResult {
				f.ClearsOn = []api.Remedy{api.RemedyAck}
			}
			addEvidence(f, fmt.Sprintf("%s, seed %d: %s", check.Name, report.Seed, check.Detail))
		}
	}
	return findings
}

// Acknowledge clears, in place, the standing findings that are chosen.
func Acknowledge(findings []api.Finding, isChosen func(*api.Finding) bool, now time.Time, user, note string) {
	remedy(findings, api.Clearance{By: api.RemedyAck, Time: api.Some(now), User: user, Note: note}, isChosen)
}
