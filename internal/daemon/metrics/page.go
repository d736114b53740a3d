package metrics

import (
	"bytes"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// ContentType is that of Prometheus's text format, which every scraper reads.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// labels holds names and values in turn.
type labels []string

func (l labels) with(more ...string) labels {
	return slices.Concat(l, more)
}

// A page collects the series of one scrape. It uses client_golang's encoder but not that
// package itself, which builds a registry at the start of every command and child.
type page struct {
	families map[string]*dto.MetricFamily
	// names lists the families in the order in which they were added.
	names []string
	seen  map[string]bool
}

func newPage() *page {
	return &page{families: map[string]*dto.MetricFamily{}, seen: map[string]bool{}}
}

func (p *page) gauge(name, help string, v value, l labels) {
	p.add(dto.MetricType_GAUGE, name, help, v, l)
}

func (p *page) counter(name, help string, v value, l labels) {
	p.add(dto.MetricType_COUNTER, name, help, v, l)
}

// oneOf adds a series for every choice, so that none comes or goes when another is chosen.
func oneOf[T ~string](p *page, name, help string, l labels, label string, chosen T, choices ...T) {
	for _, choice := range choices {
		p.gauge(name, help, truth(choice == chosen), l.with(label, string(choice)))
	}
}

// add leaves out an unavailable value. It fixes label text that is not UTF-8, and keeps
// the first of two series that are alike, since either would fail the whole scrape.
func (p *page) add(kind dto.MetricType, name, help string, v value, l labels) {
	if !v.Valid {
		return
	}
	series := &dto.Metric{}
	key := name
	for pair := range slices.Chunk(l, 2) {
		text := strings.ToValidUTF8(pair[1], "\ufffd")
		key += "\xff" + text
		if text != "" { // to Prometheus an empty label is no label
			series.Label = append(series.Label, &dto.LabelPair{Name: &pair[0], Value: &text})
		}
	}
	if p.seen[key] {
		return
	}
	slices.SortFunc(series.Label, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
	if kind == dto.MetricType_COUNTER {
		series.Counter = &dto.Counter{Value: &v.Value}
	} else {
		series.Gauge = &dto.Gauge{Value: &v.Value}
	}
	p.seen[key] = true
	if p.families[name] == nil {
		p.names = append(p.names, name)
		p.families[name] = &dto.MetricFamily{Name: new(name), Help: new(help), Type: new(kind)}
	}
	p.families[name].Metric = append(p.families[name].Metric, series)
}

func byLabels(a, b *dto.Metric) int {
	return slices.CompareFunc(a.Label, b.Label, func(x, y *dto.LabelPair) int { return strings.Compare(x.GetValue(), y.GetValue()) })
}

func (p *page) text() ([]byte, error) {
	var text bytes.Buffer
	for _, name := range slices.Sorted(slices.Values(p.names)) {
		slices.SortFunc(p.families[name].Metric, byLabels)
		if _, err := expfmt.MetricFamilyToText(&text, p.families[name]); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
