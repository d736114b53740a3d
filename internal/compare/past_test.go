package compare

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/suite"
)

// A life is one card's runs, with a restart of the daemon between any two.
type life struct {
	t        *testing.T
	gpu      api.GPUReport
	revision int
	// check makes a run's one check from its rate.
	check    func(rate float64) api.Check
	past     Past
	findings []api.Finding
	now      time.Time
}

func newLife(t *testing.T) *life {
	id := api.Identity{UUID: "GPU-a", Name: api.Some("H100")}
	gpu := api.GPUReport{Identity: id, SpeedsJudged: true, Load: api.Load{PowerLimitWatts: 700}}
	return &life{t: t, gpu: gpu, check: tensorCheck, now: time.Unix(1e9, 0)}
}

func tensorCheck(teraflops float64) api.Check {
	return api.Check{Name: "tensor", Status: api.Pass, Measurements: map[string]float64{suite.BFloat16Rate: teraflops * 1e12}}
}

// run returns a letter for each rate: w where a warning stands after it.
func (l *life) run(rates ...float64) (states string) {
	for _, rate := range rates {
		l.now = l.now.Add(time.Hour)
		l.gpu.Checks = []api.Check{l.check(rate)}
		report := api.Report{GPUs: []api.GPUReport{l.gpu}, SpeedRevisions: map[string]int{"tensor/" + suite.BFloat16Rate: l.revision}}
		past, findings := l.past.After(l.findings, report, []api.Identity{l.gpu.Identity}, l.now)
		data, _ := json.Marshal(past)
		l.past = nil
		if err := json.Unmarshal(data, &l.past); err != nil {
			l.t.Fatal(err)
		}
		l.findings = findings
		states += map[api.Verdict]string{api.Healthy: ".", api.Degraded: "w"}[health.OutcomeOf(findings...).Verdict]
	}
	return states
}

func (l *life) expect(want string, rates ...float64) {
	l.t.Helper()
	if got := l.run(rates...); got != want {
		l.t.Errorf("%v: got %s, want %s", rates, got, want)
	}
}

func TestACardIsHeldToItsOwnPast(t *testing.T) {
	newLife(t).expect("....ww.", 900, 900, 900, 760, 760, 760, 900)
	newLife(t).expect(".......", 900, 900, 900, 770, 770, 770, 770)
	newLife(t).expect(".......", 900, 900, 900, 400, 900, 400, 900)
	newLife(t).expect("......", 900, 1500, 900, 900, 900, 900)
	newLife(t).expect("........w", 900, 900, 900, 870, 840, 810, 780, 750, 720)

	l := newLife(t)
	l.expect("....w", 900, 900, 900, 450, 450)
	if want := "bfloat16 rate: 450 TFLOP/s, where this card used to reach 900 TFLOP/s"; l.findings[0].Evidence[0] != want {
		t.Errorf("got %q", l.findings[0].Evidence)
	}
	health.Acknowledge(l.findings, func(*api.Finding) bool { return true }, l.now.Add(time.Minute), "", "")
	l.expect(".....w", 450, 450, 450, 450, 300, 300)
}

func TestACopyIsHeldToWhatOneCardsRunsDifferBy(t *testing.T) {
	for key, least := range map[string]float64{suite.ToGPURate: 85, suite.ToHostRate: 70} {
		l := newLife(t)
		l.check = func(percent float64) api.Check {
			return api.Check{Name: "pcie", Status: api.Pass, Measurements: map[string]float64{key: percent * 5e8, suite.LinkRate: 63e9}}
		}
		l.expect("......w", 100, 100, 100, least+1, least+1, least-1, least-1)
	}
}

func TestOnlyLikeRunsMakeAPast(t *testing.T) {
	for name, change := range map[string]func(*life){
		"another card":    func(l *life) { l.gpu.UUID = "GPU-b" },
		"a power limit":   func(l *life) { l.gpu.Load.PowerLimitWatts = 350 },
		"another kernel":  func(l *life) { l.revision++ },
		"a shared device": func(l *life) { l.gpu.SpeedsJudged = false },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLife(t)
			l.run(900, 900, 900)
			change(l)
			l.expect("....", 450, 450, 450, 450)
		})
	}
}

func TestNoiseIsNoSlowdown(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	l := newLife(t)
	for range 2000 {
		if states := l.run(900 * (1 + 0.02*rng.NormFloat64())); strings.Contains(states, "w") {
			t.Fatalf("%+v", l.findings)
		}
	}
}
