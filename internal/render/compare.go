package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/format"
)

// A fleetPage cuts each list short, unless verbose.
type fleetPage struct {
	*page
	verbose bool
}

// Comparison shows what stands out in a fleet.
func Comparison(w io.Writer, r compare.Result, verbose bool) error {
	p := fleetPage{newPage(w), verbose}
	p.spreads(slices.Concat(r.Speeds, r.Temperatures))
	p.state(r.State)
	fleetSection(p, "Suspects, the worst first", r.Suspects, p.suspect)
	fleetSection(p, "Differences", r.Differences, p.difference)
	fleetSection(p, "Unreadable", r.Unreadable, func(u compare.Unreadable) { p.paragraph("  ", reportOrigin(u.Origin)+": "+u.Detail) })
	fleetSection(p, "Left out as rehearsals, with a fault injected on purpose", r.Injected, func(o compare.Origin) { p.paragraph("  ", reportOrigin(o)) })
	p.notes(r.Notes)
	p.verdict(r.Verdict, fleetSummary(r))
	return p.flush()
}

func (p fleetPage) shown(count int) int {
	const most = 20
	if p.verbose {
		return count
	}
	return min(count, most)
}

func fleetSection[T any](p fleetPage, title string, items []T, show func(T)) {
	if len(items) == 0 {
		return
	}
	p.line("%s", p.faint(title))
	for _, item := range items[:p.shown(len(items))] {
		show(item)
	}
	if rest := len(items) - p.shown(len(items)); rest > 0 {
		p.line("  %s", moreLine(rest))
	}
	p.line("")
}

func (p fleetPage) difference(d compare.Difference) {
	name := map[string]string{compare.FieldGPUCount: "GPU count", compare.FieldDriver: "driver", compare.FieldVBIOS: "VBIOS", compare.FieldRoutes: "routes"}[d.Field]
	hosts := strings.Join(d.Hosts[:p.shown(len(d.Hosts))], ", ")
	if rest := len(d.Hosts) - p.shown(len(d.Hosts)); rest > 0 {
		hosts += fmt.Sprintf(" and %d more", rest)
	}
	lead := ""
	if d.Verdict != api.Healthy {
		lead = paint(p.page, d.Verdict, string(d.Verdict))
	}
	p.paragraph("  "+pad(lead, 11), fmt.Sprintf("%s %s, against %s on %s with %s: %s",
		name, d.Value, d.Usual, format.Count(d.UsualNodeCount, "node"), d.Model, hosts))
}

// spreads draws a table for each model and version.
func (p fleetPage) spreads(all []compare.Spread) {
	slices.SortStableFunc(all, func(a, b compare.Spread) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Version, b.Version))
	})
	for len(all) > 0 {
		first := all[0]
		rows := [][]string{{"MEASUREMENT", "COUNT", "MIN", "MEDIAN", "MAX", "MAD", "LOW TO HIGH"}}
		for ; len(all) > 0 && all[0].Model == first.Model && all[0].Version == first.Version; all = all[1:] {
			s := all[0]
			rows = append(rows, []string{
				format.Printable(s.Name()), fmt.Sprint(s.GPUCount), s.Format(s.Min), s.Format(s.Median), s.Format(s.Max),
				fmt.Sprintf("%.1f%%", 100*s.MAD/s.Median), histogramBars(s.Histogram.Counts),
			})
		}
		p.paragraph("", first.Model+", gpud "+first.Version)
		p.table(rows)
		p.line("")
	}
}

// histogramBars rounds up, so that one GPU among thousands still shows.
func histogramBars(counts []int) string {
	heights := []rune("·▁▂▃▄▅▆▇█")
	tallest := slices.Max(counts)
	bars := make([]rune, len(counts))
	for i, count := range counts {
		bars[i] = heights[(count*(len(heights)-1)+tallest-1)/tallest]
	}
	return string(bars)
}

func reportOrigin(o compare.Origin) string {
	if o.Host == "" || o.Host == o.Source {
		return o.Source
	}
	return o.Host + " (" + o.Source + ")"
}

func fleetSummary(r compare.Result) string {
	text := format.Count(r.GPUCount, "GPU") + " on " + format.Count(r.NodeCount, "node")
	if r.NodeCount == 0 {
		text = "nothing to compare"
	}
	if len(r.Suspects) > 0 {
		text += ", " + format.Count(len(r.Suspects), "suspect")
	}
	for _, part := range []struct {
		count int
		noun  string
	}{
		{len(r.Failures), "failure"}, {len(r.DifferentBits), "differing digest"}, {len(r.SlowOutliers), "slow outlier"},
		{len(r.OtherOutliers), "other outlier"}, {len(r.BelowBaseline), "shortfall"},
		{len(r.Differences), "difference"}, {len(r.Unreadable), "unreadable report"}, {len(r.Injected), "rehearsal"},
	} {
		if part.count > 0 {
			text += ", " + format.Count(part.count, part.noun)
		}
	}
	return text
}
