package health

import (
	"fmt"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// AfterReport adds the faults that a run proved. A pass clears no wrong result, since a
// card that computes wrongly may do so only at times.
func AfterReport(findings []api.Finding, report api.Report) []api.Finding {
	if report.Injected {
		return findings
	}
	findings = afterDirectCopies(findings, report)
	// Passes come first, so that one MIG instance's does not undo what another found.
	for _, g := range report.GPUs {
		if g.SpeedsJudged {
			dropPassedChecks(findings, report, g)
		}
	}
	for _, g := range report.GPUs {
		if outcomeOfChecks(g.Checks).Verdict != api.Unknown && g.Verdict != api.Unknown {
			clearRecovered(findings, api.Some(report.Time), func(f *api.Finding) bool {
				return f.Code == codeCannotRun && isOn(*f, g.Identity)
			})
		}
		if identity.IsNamed(identity.CardOf(g.Identity)) {
			findings = addFaults(findings, report, g)
		}
	}
	clearPassed(findings, codeSlow, report.Time)
	return afterBaseline(findings, report)
}

func addFaults(findings []api.Finding, report api.Report, g api.GPUReport) []api.Finding {
	counted := map[string]bool{} // a run counts once, however many of its checks fail
	add := func(code string) (f *api.Finding) {
		findings, f = findOrAdd(findings, code, identity.CardOf(g.Identity), api.Some(report.Time))
		r := ruleOf(code)
		if code == codeHung {
			r.clearsOn &^= byRecovery // NVML may answer while kernels hang
		}
		f.Diagnosis = r.after(f.Recurrences)
		if !counted[code] {
			countOccurrence(f, api.Some(report.Time))
		}
		counted[code] = true
		return f
	}
	for _, check := range g.Checks {
		code := string(check.Reason)
		if code != codeWrongResult && code != codeUncorrectableECC && code != codeSlow {
			continue
		}
		f := add(code)
		if code == codeSlow {
			addSlowCheck(f, check.Name, report, g)
		}
		addEvidence(f, fmt.Sprintf("%s, seed %d: %s", check.Name, report.Seed, check.Detail))
	}
	if g.Reason == api.ReasonGPUHung {
		addEvidence(add(codeHung), "self-test: "+g.Detail)
	}
	return findings
}

// AfterFailureToRun adds the finding of an idle card on which a test has twice failed to run. Unless
// other cards work, the driver may be at fault, and the card's verdict is only unknown.
func AfterFailureToRun(findings []api.Finding, g api.GPUReport, othersWork bool, now time.Time) []api.Finding {
	findings, f := findOrAdd(findings, codeCannotRun, identity.CardOf(g.Identity), stamp(now))
	r := ruleOf(codeCannotRun)
	if !othersWork && f.Severity != critical {
		r.severity = warning
		r.action = inspect
		r.hint = "No other GPU is known to work, so the driver may be at fault. See 'dmesg'."
	}
	f.Diagnosis = r.after(f.Recurrences)
	countOccurrence(f, stamp(now))
	addEvidence(f, "self-test: "+g.Detail)
	return findings
}

// AwaitsTest reports whether an outcome is unknown for a reason that a passing test would end.
func AwaitsTest(o api.Outcome) bool {
	return o.Verdict == api.Unknown && o.Reason == codeCannotRun
}
