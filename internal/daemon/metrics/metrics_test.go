package metrics

import (
	"flag"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func oneCard() State {
	id := api.Identity{UUID: "GPU-a", PCI: api.Some("0000:3b:00.0")}
	now := time.Unix(1000, 0)
	return State{
		Time: now, PollInterval: 2 * time.Second, LogReadable: true,
		Health: api.Health{GPUs: []api.GPUHealth{{Identity: id}}},
		GPUs:   []api.GPU{{Identity: id}}, Samples: []api.Sample{{Time: now, TemperatureCelsius: api.Some(40)}},
	}
}

// valuesOf gives the values of the lines that hold every part.
func valuesOf(s State, parts ...string) string {
	var values []string
	for line := range strings.Lines(string(Text(s))) {
		holds := line[0] != '#'
		for _, part := range parts {
			holds = holds && strings.Contains(line, part)
		}
		words := strings.Fields(line)
		if holds {
			values = append(values, words[len(words)-1])
		}
	}
	return strings.Join(values, " ")
}

func TestOldSampleGivesOnlyItsAge(t *testing.T) {
	s := oneCard()
	s.Time = s.Time.Add(34 * time.Second)
	simtest.Equal(t, "at the limit", valuesOf(s, "gpu_temperature"), "40")
	s.Time = s.Time.Add(time.Second)
	simtest.Equal(t, "past it", valuesOf(s, "gpu_temperature"), "")
	simtest.Equal(t, "age", valuesOf(s, "sample_age"), "35")
}

func TestNoXidCountIsMadeUp(t *testing.T) {
	s := oneCard()
	s.DCGM = true
	s.LogReadable = false
	s.NoXidEvents = []int{0}
	simtest.Equal(t, "counts", valuesOf(s, "xids_total")+valuesOf(s, "XID_ERRORS"), "")
}

func TestXidsFromBeforeACardWasNamedAreItsOwn(t *testing.T) {
	s := oneCard()
	xid := api.Event{Kind: api.EventXid, Xid: api.Some(79), Count: 2, Card: api.Card{PCIPrefix: api.Some("0000:3b:00")}}
	earlier := s.Ledger.WithEvents([]api.Event{xid})
	xid.UUID = "GPU-a"
	s.Ledger = earlier.WithEvents([]api.Event{xid})
	s.Ledger.WithEvents([]api.Event{xid}) // must not show in s
	simtest.Equal(t, "count", valuesOf(s, "gpu_xids_total"), "4")
}

func TestWhichResultsAreKept(t *testing.T) {
	part := func(verdict api.Verdict, name string, status api.Status, judged bool, rate float64) api.GPUReport {
		return api.GPUReport{
			Identity: api.Identity{UUID: "GPU-a"}, Outcome: api.Outcome{Verdict: verdict}, SpeedsJudged: judged,
			Checks: []api.Check{{Name: name, Status: status, Measurements: map[string]float64{suite.TensorRate: rate}}},
		}
	}
	s := oneCard()
	add := func(when int64, parts ...api.GPUReport) {
		s.Ledger = s.Ledger.WithReport(api.Report{Time: time.Unix(when, 0), GPUs: parts}, s.Time)
	}
	add(2, part(api.Healthy, "tensor", api.Pass, true, 50))
	add(1, part(api.Healthy, "tensor", api.Pass, true, 10))
	add(3, part(api.Healthy, "tensor", api.Pass, false, 20), part("odd", "odd", api.Pass, true, 30))
	add(4, part(api.Unhealthy, "tensor", api.Fail, true, 40), part(api.Healthy, "tensor", api.Pass, false, 20))
	simtest.Equal(t, "the latest judged speed of a right result", valuesOf(s, "tensor_flops"), "50")
	simtest.Equal(t, "the worst instance's verdict", valuesOf(s, "selftest_verdict", "unhealthy"), "1")
	simtest.Equal(t, "the worst instance's status", valuesOf(s, "check_status", "fail"), "1")
	simtest.Equal(t, "series of an unknown check or verdict", valuesOf(s, "odd"), "")
}

func TestProfileOf(t *testing.T) {
	for name, want := range map[string]string{"A100 MIG 3g.20gb": "3g.20gb", "A100 MIG 1c.3g.20gb": "3g.20gb", "H100 MIG 1g.10gb+me": "1g.10gb+me", "A100": ""} {
		simtest.Equal(t, name, profileOf(name), want)
	}
}

func TestAnyTextAndAnyRepeatsCanBeScraped(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte("a\"\\\n\x00\xff\xc3}")), 0, 3), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		s := State{DCGM: true, Host: text.Draw(t, "host"), LogReadable: true}
		for range rapid.IntRange(1, 3).Draw(t, "cards") {
			g := api.GPUHealth{Identity: api.Identity{UUID: api.UUID(text.Draw(t, "uuid")), Name: api.Some(text.Draw(t, "name"))}}
			for _, code := range rapid.SliceOfN(text, 0, 100).Draw(t, "codes") {
				g.Findings = append(g.Findings, api.Finding{Diagnosis: api.Diagnosis{Code: code}})
			}
			s.Health.GPUs = append(s.Health.GPUs, g)
			s.Health.Findings = g.Findings
		}
		page := string(Text(s))
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(page))
		if err != nil || families["gpud_gpu_info"] == nil || len(families["gpud_node_finding"].GetMetric()) > findingLimit {
			t.Fatalf("%v:\n%s", err, page)
		}
	})
}

func TestPagesAreWhatPrometheusWouldWrite(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a\"\\\n\x00é},")), 1, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		help, label, number := text.Draw(t, "help"), text.Draw(t, "label"), rapid.Float64().Draw(t, "value")
		p := newPage()
		p.counter("plain_total", help, api.Some(number), nil)
		p.gauge("labelled", help, api.Some(number), labels{"z", label, "empty", "", "a", label})
		p.gauge("labelled", help, one(), labels{"a", label, "z", label})

		var want strings.Builder
		for _, family := range []*dto.MetricFamily{
			{Name: new("labelled"), Help: &help, Type: new(dto.MetricType_GAUGE), Metric: []*dto.Metric{{
				Label: []*dto.LabelPair{{Name: new("a"), Value: &label}, {Name: new("z"), Value: &label}}, Gauge: &dto.Gauge{Value: &number},
			}}},
			{Name: new("plain_total"), Help: &help, Type: new(dto.MetricType_COUNTER), Metric: []*dto.Metric{{Counter: &dto.Counter{Value: &number}}}},
		} {
			if _, err := expfmt.MetricFamilyToText(&want, family); err != nil {
				t.Fatal(err)
			}
		}
		if got := string(p.text()); got != want.String() {
			t.Fatalf("got:\n%s\nwant:\n%s", got, &want)
		}
	})
}
