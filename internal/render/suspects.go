package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/format"
)

// mostPerNode bounds a node's lines, unless verbose.
const mostPerNode = 6

// suspect shows a node's findings under the GPUs that have them. Several GPUs with the very same finding share a line.
func (p fleetPage) suspect(s compare.Suspect) {
	p.paragraph("  "+pad(paint(p.page, s.Verdict, format.Printable(string(s.Verdict))), 9)+"  ", s.Host)
	var details []string
	holders := map[string][]*api.Identity{}
	for _, f := range s.Findings {
		detail := cmp.Or(f.Detail, string(f.Reason), string(f.Verdict))
		if holders[detail] == nil {
			details = append(details, detail)
		}
		holders[detail] = append(holders[detail], f.GPU)
	}
	shown := len(details)
	if !p.verbose {
		shown = min(shown, mostPerNode)
	}
	subjects := []string{""} // the node's own come first
	lines := map[string][]string{"": {}}
	for _, detail := range details[:shown] {
		subject := subjectOf(holders[detail])
		if lines[subject] == nil {
			subjects = append(subjects, subject)
		}
		lines[subject] = append(lines[subject], detail)
	}
	for _, subject := range subjects {
		indent := pad("", 13)
		if subject != "" {
			p.paragraph(indent, subject)
			indent += "  "
		}
		for _, detail := range lines[subject] {
			p.paragraph(indent, detail)
		}
	}
	if rest := len(details) - shown; rest > 0 {
		p.line("%s%s", pad("", 13), moreLine(rest))
	}
}

// subjectOf is empty for the node's own finding.
func subjectOf(gpus []*api.Identity) string {
	var indices []int
	for _, g := range gpus {
		if g == nil {
			return ""
		}
		indices = append(indices, g.Index)
	}
	if !slices.ContainsFunc(gpus, func(g *api.Identity) bool { return *g != *gpus[0] }) {
		return identify(*gpus[0])
	}
	return format.GPUs(indices)
}

func (p fleetPage) state(s *compare.State) {
	if s == nil {
		return
	}
	p.line("%s", p.faint("Status of "+format.Count(s.NodeCount, "node")))
	for _, row := range [][2]string{
		{"nodes", counts(p, s.Verdicts)}, {"GPUs", counts(p, s.GPUVerdicts)}, {"actions", counts(p, s.Actions)},
		{"findings", counts(p, s.Findings)}, {"drivers", counts(p, s.Drivers)},
	} {
		if row[1] != "" {
			p.paragraph("  "+pad(row[0], 11), row[1])
		}
	}
	p.line("")
	fleetSection(p, "Repeat offenders", s.RepeatOffenders, func(o compare.Offender) {
		name := o.Host
		if o.GPU != nil {
			name += ", " + identify(*o.GPU)
		} else if o.Subject != "" {
			name += ", " + o.Subject
		}
		p.paragraph("  "+pad(fmt.Sprint(o.Times, " times"), 9)+"  ", name)
		p.paragraph(pad("", 13), fmt.Sprintf("%s: %s; action: %s", o.Code, o.Summary, o.Action))
	})
}

// counts writes "healthy: 60, degraded: 4", the most frequent first.
func counts[K ~string](p fleetPage, byName map[K]int) string {
	names := slices.SortedFunc(maps.Keys(byName), func(a, b K) int { return cmp.Or(byName[b]-byName[a], cmp.Compare(a, b)) })
	var parts []string
	for _, name := range names[:p.shown(len(names))] {
		parts = append(parts, fmt.Sprintf("%s: %d", name, byName[name]))
	}
	if rest := len(names) - len(parts); rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(parts, ", ")
}

// Hostlist writes the suspects' names on one line, or nothing if there is none. What it leaves out goes to messages.
func Hostlist(w, messages io.Writer, r compare.Result) error {
	list, unjudged, unnamed := r.Hostlist()
	p := fleetPage{page: newPage(messages)}
	describe := func(s compare.Suspect) { p.paragraph("  ", reportOrigin(s.Origin)+": "+s.Findings[0].Detail) }
	fleetSection(p, "Not listed, since they have no name that is safe to pass on", unnamed, describe)
	fleetSection(p, "Not listed, since they were not judged", unjudged, describe)
	fleetSection(p, "Not listed, since they are unreadable", r.Unreadable, func(u compare.Unreadable) { p.paragraph("  ", reportOrigin(u.Origin)+": "+u.Detail) })
	_ = p.flush() // the exit status tells of them too
	if list == "" {
		return nil
	}
	_, err := fmt.Fprintln(w, list)
	return err
}
