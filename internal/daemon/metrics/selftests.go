package metrics

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
)

// statuses runs from best to worst.
var statuses = []api.Status{api.Skip, api.Pass, api.Warn, api.Error, api.Fail}

// A testTally keeps the latest of each thing apart, so that a quick test does not erase what a deeper one found.
type testTally struct {
	counts  map[api.Verdict]int
	verdict dated[api.Verdict]
	checks  map[string]dated[api.Status]
	speeds  map[suite.Speed]dated[float64]
}

type dated[T any] struct {
	value T
	time  time.Time
}

// update keeps the later of two values. Of two from one report, as a card's MIG instances give, it keeps the worse.
// A value from after now gives way to any other, since the clock has been set back.
func (d dated[T]) update(value T, when, now time.Time, isWorse bool) dated[T] {
	if when.After(d.time) || d.time.After(now) && when.Before(d.time) || when.Equal(d.time) && isWorse {
		return dated[T]{value, when}
	}
	return d
}

// withTests counts each of the report's parts weight times.
func (l Ledger) withTests(report api.Report, now time.Time, weight int) Ledger {
	if report.Kind == api.RunBench {
		return l // its checks have a self-test's names, and prove far less
	}
	l.tests = copyOf(l.tests)
	for _, g := range report.GPUs {
		if g.UUID == "" || !hasRoom(l.tests, g.UUID, cardLimit) {
			continue
		}
		if !slices.Contains(verdicts, g.Verdict) {
			g.Verdict = api.Unknown
		}
		t := l.tests[g.UUID]
		t.counts = copyOf(t.counts)
		t.checks = copyOf(t.checks)
		t.speeds = copyOf(t.speeds)
		t.counts[g.Verdict] += weight
		t.verdict = t.verdict.update(g.Verdict, report.Time, now, g.Verdict.WorseThan(t.verdict.value))
		for _, check := range g.Checks {
			t.note(check, report.Time, now, g.SpeedsJudged)
		}
		l.tests[g.UUID] = t
	}
	return l
}

// note leaves out speeds that were not judged, as on a shared GPU: they would look like a fault.
func (t testTally) note(check api.Check, when, now time.Time, speedsJudged bool) {
	rank := slices.Index(statuses, check.Status)
	if rank < 0 || check.Name != suite.BurnCheck && !slices.Contains(checks.Names(), check.Name) {
		return
	}
	was := t.checks[check.Name]
	t.checks[check.Name] = was.update(check.Status, when, now, rank > slices.Index(statuses, was.value))
	if !speedsJudged || check.Status != api.Pass && check.Status != api.Warn {
		return
	}
	for _, s := range suite.Speeds {
		if rate := check.Measurements[s.Key]; s.Metric != "" && s.Check == check.Name && rate > 0 {
			t.speeds[s] = t.speeds[s].update(rate, when, now, rate < t.speeds[s].value)
		}
	}
}

func (p *page) addSelftests(c card) {
	t := c.tests
	for _, verdict := range verdicts {
		p.counter("gpud_gpu_selftests_total", "Self-tests and burns since the daemon started.", whole(t.counts[verdict]), c.labels.with("verdict", string(verdict)))
	}
	if t.verdict.time.IsZero() {
		return
	}
	oneOf(p, "gpud_gpu_selftest_verdict", "1 for the verdict of the last self-test or burn, and 0 for the others.", c.labels, "verdict", t.verdict.value, verdicts...)
	p.gauge("gpud_gpu_selftest_timestamp_seconds", "When the last self-test or burn ran.", timestamp(t.verdict.time), c.labels)
	for name, check := range t.checks {
		l := c.labels.with("check", name)
		p.gauge("gpud_gpu_selftest_check_status", "Always 1. The label gives the check's last status.", one(), l.with("status", string(check.value)))
		p.gauge("gpud_gpu_selftest_check_timestamp_seconds", "When the check last ran.", timestamp(check.time), l)
	}
	for _, s := range suite.Speeds {
		if rate, ok := t.speeds[s]; ok {
			p.gauge(s.Metric, s.Help, api.Some(rate.value), c.labels)
			p.gauge("gpud_gpu_selftest_speed_timestamp_seconds", "When the check's speeds were measured.", timestamp(rate.time), c.labels.with("check", s.Check))
		}
	}
}
