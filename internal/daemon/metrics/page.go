package metrics

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ContentType is that of Prometheus's text format, which every scraper reads.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// labels holds names and values in turn.
type labels []string

func (l labels) with(more ...string) labels {
	return slices.Concat(l, more)
}

// A page collects the series of one scrape. It writes them itself, since Prometheus's
// encoder links protobuf, which every command and child would pay for as it starts.
type page struct {
	families map[string]*family
	// names lists the families in the order in which they were added.
	names []string
}

type family struct {
	kind, help string
	series     []series
}

type series struct {
	// labels holds names with their values, in the order of the names.
	labels [][2]string
	value  float64
}

func newPage() *page {
	return &page{families: map[string]*family{}}
}

func (p *page) gauge(name, help string, v value, l labels) {
	p.add("gauge", name, help, v, l)
}

func (p *page) counter(name, help string, v value, l labels) {
	p.add("counter", name, help, v, l)
}

// oneOf adds a series for every choice, so that none comes or goes when another is chosen.
func oneOf[T ~string](p *page, name, help string, l labels, label string, chosen T, choices ...T) {
	for _, choice := range choices {
		p.gauge(name, help, truth(choice == chosen), l.with(label, string(choice)))
	}
}

// add leaves out an unavailable value. It fixes label text that is not UTF-8, which would fail the whole scrape.
func (p *page) add(kind, name, help string, v value, l labels) {
	if !v.Valid {
		return
	}
	s := series{labels: make([][2]string, 0, len(l)/2), value: v.Value}
	for pair := range slices.Chunk(l, 2) {
		if pair[1] != "" { // to Prometheus an empty label is no label
			s.labels = append(s.labels, [2]string{pair[0], strings.ToValidUTF8(pair[1], "\ufffd")})
		}
	}
	slices.SortFunc(s.labels, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	if p.families[name] == nil {
		p.names = append(p.names, name)
		p.families[name] = &family{kind: kind, help: help}
	}
	p.families[name].series = append(p.families[name].series, s)
}

func byLabels(a, b series) int {
	return slices.CompareFunc(a.labels, b.labels, func(x, y [2]string) int {
		return cmp.Or(strings.Compare(x[1], y[1]), strings.Compare(x[0], y[0]))
	})
}

var (
	helpEscaper  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	labelEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

// text keeps the first of two series that are alike, since both would fail the whole scrape.
func (p *page) text() (text []byte) {
	for _, name := range slices.Sorted(slices.Values(p.names)) {
		f := p.families[name]
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %s %s\n", name, helpEscaper.Replace(f.help), name, f.kind)
		slices.SortStableFunc(f.series, byLabels)
		for _, s := range slices.CompactFunc(f.series, func(a, b series) bool { return byLabels(a, b) == 0 }) {
			text = s.appendTo(append(text, name...))
		}
	}
	return text
}

func (s series) appendTo(text []byte) []byte {
	before := "{"
	for _, label := range s.labels {
		text = append(text, before+label[0]+`="`...)
		text = append(text, labelEscaper.Replace(label[1])...)
		text = append(text, '"')
		before = ","
	}
	if len(s.labels) > 0 {
		text = append(text, '}')
	}
	text = strconv.AppendFloat(append(text, ' '), cmp.Or(s.value, 0), 'g', -1, 64) // never -0
	return append(text, '\n')
}
