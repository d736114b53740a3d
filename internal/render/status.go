package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// Status shows a node's health. It opens with what to do, and leaves the reasons for later.
func Status(w io.Writer, h api.Health, verbose bool) error {
	p := newPage(w)
	p.verdict(h.Verdict, healthSummary(h))
	all := locatedFindings(h)
	for _, f := range all {
		if f.Severity != api.SeverityInfo {
			if !f.index.Valid && f.PCIPrefix.Valid { // a card that the driver does not list
				f.Summary = f.PCIPrefix.Value + ": " + f.Summary
			}
			p.paragraph("  "+pad(f.location+" ", 7), f.Summary+". "+f.Advice)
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
				gpuCell(g.Identity), format.Reading(g.Name, "%s"), format.Reading(g.PCI, "%s"), paint(p, g.Verdict, string(g.Verdict)), action, tested, usersOf(g, h.Leases),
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
			p.findingDetails(f)
		} else {
			p.paragraph("For information: ", f.location+": "+countedSummary(f.Finding))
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

func healthSummary(h api.Health) string {
	if problem := hiddenProblem(h.Outcome, h.Node, h.Findings); problem != "" {
		return verdictScope(h) + ". Also, " + problem
	}
	return verdictScope(h)
}

// hiddenProblem gives what kept gpud from judging the node, such as a pause, where a fault has given the verdict.
func hiddenProblem(overall, node api.Outcome, findings []api.Finding) string {
	isFinding := slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Code == string(node.Reason) })
	if node.Verdict != api.Unknown || overall.Verdict == api.Unknown || isFinding {
		return ""
	}
	return node.Detail
}

func verdictScope(h api.Health) string {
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
