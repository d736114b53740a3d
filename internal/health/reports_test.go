package health

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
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

func TestSlownessStandsUntilThatCheckPasses(t *testing.T) {
	m := newMachine(t, 1).poll(1)
	test := func(isJudged bool, check api.Check) *machine {
		g := api.GPUReport{Identity: m.GPUs[0].Identity, SpeedsJudged: isJudged, Checks: []api.Check{check}}
		m.findings = AfterReport(m.findings, api.Report{Time: m.Time, GPUs: []api.GPUReport{g}})
		return m.poll(1)
	}
	const slow = "degraded, 0 slow watch"
	test(true, api.Check{Name: "pcie", Status: api.Warn, Reason: api.ReasonSlow, Detail: "Gen1, of 5"}).expect(slow)
	test(true, api.Check{Name: "reduce", Status: api.Pass}).expect(slow)
	test(false, api.Check{Name: "pcie", Status: api.Pass}).expect(slow)
	test(true, api.Check{Name: "pcie", Status: api.Pass}).expect("healthy")
}

func TestHungKernelStandsWhileNVMLAnswers(t *testing.T) {
	m := newMachine(t, 2).poll(1)
	g := api.GPUReport{Identity: m.GPUs[0].Identity, Outcome: api.Outcome{Reason: api.ReasonGPUHung}}
	m.findings = AfterReport(m.findings, api.Report{Time: m.Time, GPUs: []api.GPUReport{g}})
	m.poll(2 * sustained).expect("unhealthy, 0 gpu_hung reset-gpu").reset(0).poll(1).expect("healthy")
}

func TestSlownessStandsUntilEveryCheckHasPassed(t *testing.T) {
	m := newMachine(t, 1).poll(1)
	run := func(kind api.RunKind, check api.Check) *machine {
		g := api.GPUReport{Identity: m.GPUs[0].Identity, SpeedsJudged: true, Checks: []api.Check{check}}
		m.findings = AfterReport(m.findings, api.Report{Kind: kind, Time: m.Time, Seed: uint64(m.Time.Unix()), GPUs: []api.GPUReport{g}})
		return m.poll(1)
	}
	const slow = "degraded, 0 slow watch"
	for range maxEvidence {
		run(api.RunSelftest, api.Check{Name: "pcie", Status: api.Warn, Reason: api.ReasonSlow})
	}
	run(api.RunSelftest, api.Check{Name: "memory", Status: api.Warn, Reason: api.ReasonSlow})

	// An older release kept the checks only in the evidence.
	m.findings[0].Checks = nil
	RestoreFindings(m.findings)

	run(api.RunSelftest, api.Check{Name: "pcie", Status: api.Pass}).expect(slow)
	run(api.RunBench, api.Check{Name: "reduce", Status: api.Pass}).expect(slow)
	run(api.RunBench, api.Check{Name: "memory", Status: api.Pass}).expect("healthy") // it runs the self-test's own check
}

func TestASlowPairStandsUntilThatPairPasses(t *testing.T) {
	m := newMachine(t, 3).poll(1)
	// Only the copy from gpu 0 to gpu 1 can be slow. A GPU that is not timed passes whatever its speed.
	run := func(isSlow bool, untimed int, gpus ...int) *machine {
		report := api.Report{Time: m.Time}
		for _, from := range gpus {
			check := api.Check{Name: suite.PeerCheck, Status: api.Pass}
			if isSlow && from <= 1 {
				check.Status, check.Reason = api.Warn, api.ReasonSlow
			}
			g := api.GPUReport{Identity: m.GPUs[from].Identity, SpeedsJudged: from != untimed, Checks: []api.Check{check}}
			for _, to := range gpus {
				switch {
				case isSlow && from == 0 && to == 1:
					g.Peers = append(g.Peers, api.PeerCopy{To: to, Status: api.Warn, Reason: api.ReasonSlow})
				case to != from:
					g.Peers = append(g.Peers, api.PeerCopy{To: to, Status: api.Pass})
				}
			}
			report.GPUs = append(report.GPUs, g)
		}
		m.findings = AfterReport(m.findings, report)
		return m.poll(1)
	}
	const slow, allTimed = "degraded, 0 slow watch, 1 slow watch", -1
	run(true, allTimed, 0, 1, 2).expect(slow)
	run(false, allTimed, 0, 2).expect(slow)
	run(false, allTimed, 1, 2).expect(slow)
	run(false, 1, 0, 1, 2).expect(slow)
	run(false, allTimed, 0, 1).expect("healthy")
}
