package health

import (
	"testing"

	"github.com/gpud/gpud/api"
)

func TestWrongResultStaysUntilAcknowledged(t *testing.T) {
	report := func(reason api.Reason, injected bool) api.Report {
		return api.Report{Injected: injected, GPUs: []api.GPUReport{{Identity: api.Identity{UUID: cardA.UUID}, Checks: []api.Check{{Reason: reason}}}}}
	}
	findings := AfterReport(nil, report(api.ReasonWrongResult, true))
	expect := func(want string) {
		t.Helper()
		if got := describe(findings); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect("healthy")
	findings = AfterReport(findings, report(api.ReasonWrongResult, false))
	findings = AfterEvent(AfterReport(findings, report("", false)), boot, nil)
	expect("unhealthy, wrong_result inspect")
	Acknowledge(findings, func(*api.Finding) bool { return true }, start, "root", "reseated")
	expect("healthy")
	findings = AfterReport(findings, report(api.ReasonWrongResult, false))
	expect("unhealthy, wrong_result replace")
}
