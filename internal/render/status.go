package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
)

// Status shows a node's health. It opens with what to do, and leaves the reasons for later.
func Status(w io.Writer, h api.Health, verbose bool) error {
	p := newPage(w)
	p.verdict(h.Verdict, healthSummary(h))
	all := placedFindings(h)
	for _, f := range all {
		if f.Severity != api.SeverityInfo {
			if !f.index.Valid && f.PCIPrefix.Valid { // a card that the driver does not list
				f.Summary = f.PCIPrefix.Value + ": " + f.Summary
			}
			p.paragraph("  "+pad(f.place+" ", 7), f.Summary+". "+f.Advice)
		}
	}
	p.line("")

	if len(h.GPUs) > 0 {
		rows := [][]string{{"GPU", "NAME", "PCI", "VERDICT", "ACTION", "SELF-TEST", "USED BY"}}
		for _, g := range h.GPUs {
			action, tested := "-", "-"
			if len(g.Findings) > 0 && g.Findings[0].Severity != api.SeverityInfo {
				action = format.Printable(string(g.Findings[0].Action))
			}
			if age := g.SelftestAgeSeconds; age.Valid {
				tested = testResult(p, g.SelftestVerdict) + format.Span(age.Value) + " ago"
			} else if h.Watched { // a local check cannot know
				tested = "never"
			}
			rows = append(rows, []string{
				place(g.Identity), format.Reading(g.Name, "%s"), format.Reading(g.PCI, "%s"), paint(p, g.Verdict, string(g.Verdict)), action, tested, usersOf(g, h.Leases),
			})
		}
		p.table(rows)
		p.line("")
	}

	p.networkPorts(h.NetworkPorts, verbose)

	for _, g := range h.GPUs {
		if g.Verdict == api.Unknown && g.Reason != h.Reason {
			p.paragraph(format.Label(g.Identity)+": ", g.Detail)
		}
	}
	for _, f := range all {
		if f.Severity != api.SeverityInfo || verbose {
			p.placedFinding(f)
		} else {
			p.paragraph("No fault: ", f.place+": "+countedSummary(f.Finding))
		}
	}
	for _, g := range h.GPUs {
		p.processes(g, verbose)
	}
	for _, l := range h.Leases {
		p.paragraph("Lease: ", describeLease(l, h.GPUs))
	}
	for _, what := range h.NotWatched {
		p.paragraph("Not watched: ", what)
	}
	p.notes(h.Notes)
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

// testResult is the word, if any, that goes before a self-test's age.
func testResult(p *page, verdict api.Verdict) string {
	words := map[api.Verdict]string{api.Healthy: "passed", api.Degraded: "slow", api.Unhealthy: "failed"}
	if word, ok := words[verdict]; ok {
		return paint(p, verdict, word) + " "
	}
	return ""
}

// StatusReport puts health in the form that [Line] and [Nagios] take.
func StatusReport(h api.Health) api.Report {
	r := api.Report{Outcome: h.Outcome}
	if all := placedFindings(h); len(all) > 0 && all[0].Severity != api.SeverityInfo && h.Verdict != api.Unknown {
		// The action comes first, since the line may be cut short.
		r.Detail = fmt.Sprintf("%s: %s: %s", placesOf(all[0], all), all[0].Action, all[0].Summary)
	}
	r.Detail = cmp.Or(r.Detail, format.Count(len(h.GPUs), "GPU"))
	return r
}

// placesOf names every GPU that has the same finding.
func placesOf(first placed, all []placed) string {
	var indices []int
	for _, f := range all {
		if f.index.Valid && f.Code == first.Code && f.Action == first.Action {
			indices = append(indices, f.index.Value)
		}
	}
	if !first.index.Valid {
		return first.place
	}
	return format.GPUs(indices)
}

func healthSummary(h api.Health) string {
	alike := len(slices.DeleteFunc(slices.Clone(h.GPUs), func(g api.GPUHealth) bool { return g.Verdict != h.Verdict }))
	switch {
	case h.Verdict == api.Healthy:
		return format.Count(alike, "GPU") + ". Nothing needs doing."
	case h.Verdict == api.Unknown:
		return h.Detail
	case alike == 0:
		return "the node"
	}
	return fmt.Sprintf("%d of %s", alike, format.Count(len(h.GPUs), "GPU"))
}

// A placed finding knows what an operator calls its card.
type placed struct {
	api.Finding
	place string
	index api.Optional[int]
}

// placedFindings puts the most severe first.
func placedFindings(h api.Health) (all []placed) {
	for _, f := range h.Findings {
		all = append(all, placed{Finding: f, place: placeOnNode(f)})
	}
	for _, g := range h.GPUs {
		for _, f := range g.Findings {
			all = append(all, placed{f, format.Label(g.Identity), api.Some(g.Index)})
		}
	}
	order := []api.Severity{api.SeverityCritical, api.SeverityWarning, api.SeverityInfo}
	slices.SortStableFunc(all, func(a, b placed) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	return all
}

func (p *page) placedFinding(f placed) {
	if name := format.Component(f.Component); name != "" && name != f.place {
		f.place += ", " + name
	} else if identity.IsNamed(f.Card) {
		f.place += ", " + cardName(f.Card)
	}
	p.paragraph("", f.place)
	p.field("What", countedSummary(f.Finding)+" ["+f.Code+"]")
	if f.FirstSeen.Valid {
		p.field("Since", f.FirstSeen.Value.Local().Format(time.DateTime))
	}
	p.diagnosis(f.Diagnosis)
	clears := remedies(f.ClearsOn)
	if slices.Contains(f.ClearsOn, api.RemedyAck) {
		clears += " (gpud ack"
		if f.index.Valid {
			clears += fmt.Sprint(" --gpu ", f.index.Value)
		}
		if f.Component.Kind != "" && !identity.IsNamed(f.Card) {
			clears += " --component " + quoted(f.Component.Name)
		}
		clears += " --code " + f.Code + ")"
	}
	if clears != "" {
		p.field("Clears on", clears)
	}
	p.evidence(f.Evidence)
	p.line("")
}

// standing shows what was known of the node and its cards apart from a run.
func (p *page) standing(r api.Report) {
	for _, f := range r.Findings {
		if f.Severity != api.SeverityInfo {
			p.placedFinding(placed{Finding: f, place: "Standing finding on the node"})
		}
	}
	for _, g := range r.GPUs {
		for _, f := range g.Findings {
			if f.Severity != api.SeverityInfo {
				p.placedFinding(placed{f, "Standing finding on " + format.Label(g.Identity), api.Some(g.Index)})
			}
		}
	}
}

func describeLease(l api.Lease, gpus []api.GPUHealth) string {
	var indices []int
	for _, g := range gpus {
		if slices.Contains(l.GPUs, g.UUID) {
			indices = append(indices, g.Index)
		}
	}
	who := "user " + l.User
	verb := "has held"
	what := format.Count(len(l.GPUs), "GPU")
	if l.PID.Valid {
		who = fmt.Sprintf("pid %d, %s", l.PID.Value, who)
	}
	if l.Waiting {
		verb = "has waited for"
	}
	if len(indices) > 0 {
		what = format.GPUs(indices)
	}
	return fmt.Sprintf("%.64s (%s) %s %s for %s", l.Command, who, verb, what, format.Span(time.Since(l.Since).Seconds()))
}
