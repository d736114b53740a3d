package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// AfterReport adds the faults that a self-test proved. A pass clears only slowness,
// since a card that computes wrongly may do so only at times.
func AfterReport(findings []api.Finding, report api.Report) []api.Finding {
	if report.Injected {
		return findings
	}
	for _, g := range report.GPUs {
		card, now := identity.CardOf(g.Identity), api.Some(report.Time)
		if card.UUID == "" && !card.PCIPrefix.Valid {
			continue
		}
		add := func(code, evidence string) {
			var f *api.Finding
			findings, f = findOrAdd(findings, code, card, now)
			k := ruleOf(code)
			if code == codeHung {
				k.clearsOn &^= byRecovery // NVML may answer while kernels hang
			}
			f.Diagnosis, f.Count, f.LastSeen = k.after(f.Recurrences), f.Count+1, now
			addEvidence(f, evidence)
		}
		clearFindings(findings, api.Clearance{By: api.RemedyRecovery, Time: now}, func(f *api.Finding) bool {
			return f.Code == codeSlow && identity.SameCard(f.Card, card) && isUpToSpeed(g, f.Evidence)
		})
		for _, check := range g.Checks {
			if code := string(check.Reason); code == codeWrongResult || code == codeUncorrectableECC || code == codeSlow {
				add(code, fmt.Sprintf("%s, seed %d: %s", check.Name, report.Seed, check.Detail))
			}
		}
		if g.Reason == api.ReasonGPUHung {
			add(codeHung, "self-test: "+g.Detail)
		}
	}
	return findings
}

// isUpToSpeed reports whether every check that the evidence names has now passed.
func isUpToSpeed(g api.GPUReport, evidence []string) bool {
	return g.SpeedsJudged && g.Reason != api.ReasonSlow && !slices.ContainsFunc(evidence, func(line string) bool {
		name, _, _ := strings.Cut(line, ",")
		return !slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Name == name && c.Status == api.Pass })
	})
}

// Acknowledge clears, in place, the standing findings that are chosen.
func Acknowledge(findings []api.Finding, isChosen func(*api.Finding) bool, now time.Time, user, note string) {
	clearFindings(findings, api.Clearance{By: api.RemedyAck, Time: api.Some(now), User: user, Note: note}, isChosen)
}
