package metrics

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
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

// A page collects the series of one scrape.
type page struct {
	descriptions map[string]*prometheus.Desc
	seen         map[string]bool
	series       []prometheus.Metric
	err          error
}

func newPage() *page {
	return &page{descriptions: map[string]*prometheus.Desc{}, seen: map[string]bool{}}
}

func (p *page) gauge(name, help string, v value, l labels) {
	p.add(prometheus.GaugeValue, name, help, v, l)
}

func (p *page) counter(name, help string, v value, l labels) {
	p.add(prometheus.CounterValue, name, help, v, l)
}

// oneOf adds a series for every choice, so that none comes or goes when another is chosen.
func oneOf[T ~string](p *page, name, help string, l labels, label string, chosen T, choices ...T) {
	for _, choice := range choices {
		p.gauge(name, help, truth(choice == chosen), l.with(label, string(choice)))
	}
}

// add leaves out an unavailable value. It mends label text that is not UTF-8, and keeps
// the first of two series that are alike, since either would fail the whole scrape.
func (p *page) add(kind prometheus.ValueType, name, help string, v value, l labels) {
	if !v.Valid {
		return
	}
	names, values := make([]string, 0, len(l)/2), make([]string, 0, len(l)/2)
	for pair := range slices.Chunk(l, 2) {
		names, values = append(names, pair[0]), append(values, strings.ToValidUTF8(pair[1], "\ufffd"))
	}
	key := name + "\xff" + strings.Join(values, "\xff")
	if p.seen[key] {
		return
	}
	if p.seen[key] = true; p.descriptions[name] == nil {
		p.descriptions[name] = prometheus.NewDesc(name, help, names, nil)
	}
	series, err := prometheus.NewConstMetric(p.descriptions[name], kind, v.Value, values...)
	p.series, p.err = append(p.series, series), errors.Join(p.err, err)
}

// Describe implements [prometheus.Collector].
func (p *page) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (p *page) Collect(out chan<- prometheus.Metric) {
	for _, series := range p.series {
		out <- series
	}
}

func (p *page) text() ([]byte, error) {
	registry := prometheus.NewRegistry()
	if err := errors.Join(p.err, registry.Register(p)); err != nil {
		return nil, err
	}
	families, err := registry.Gather()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, family := range families {
		for _, series := range family.Metric {
			// To Prometheus an empty label is no label.
			series.Label = slices.DeleteFunc(series.Label, func(l *dto.LabelPair) bool { return l.GetValue() == "" })
		}
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
