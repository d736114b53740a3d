package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/render/sheet"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Report shows a self-test or a burn. Checks that passed are listed only for a
// lone GPU, or if verbose.
func Report(w io.Writer, r api.Report, verbose bool) error {
	p := newPage(w)
	if len(r.GPUs) > 0 {
		rows := [][]string{{"GPU", "NAME", "PCI", "VERDICT", "CHECKS"}}
		for _, g := range r.GPUs {
			rows = append(rows, []string{gpuCell(g.Identity), format.Reading(g.Name, "%s"), format.Reading(g.PCI, "%s"), paint(p, g.Verdict, string(g.Verdict)), cmp.Or(format.Tally(g.Checks), "not tested")})
		}
		p.table(rows)
		p.line("")
	}
	if len(r.GPUs) > 1 {
		p.speedSheet(r.GPUs)
	}
	if verbose {
		p.peerMatrix(r.GPUs)
	}
	for _, g := range r.GPUs {
		if all := verbose || len(r.GPUs) == 1 || r.Kind == api.RunBurn; all || g.Verdict != api.Healthy && !errcode.IsNodeWide(g.Reason) {
			p.gpuDetails(g, r, all, verbose)
		}
	}
	p.standingFindings(r)
	p.notCovered(r.GPUs, verbose)
	p.notes(r.Notes)
	p.conclusion(r)
	return p.flush()
}

func (p *page) gpuDetails(g api.GPUReport, r api.Report, all, verbose bool) {
	p.paragraph("", identify(g.Identity))
	explained := errcode.IsNodeWide(g.Reason)
	for _, c := range g.Checks {
		explained = explained || c.Reason != "" && c.Reason == g.Reason
		if !all && (c.Status == api.Pass || c.Status == api.Skip) {
			continue
		}
		p.paragraph("  "+pad(paint(p, c.Status, string(c.Status)), 7)+pad(format.Printable(c.Name), 11), c.Detail)
		for _, part := range c.Parts {
			if verbose && part.Status != api.Pass {
				p.paragraph(pad("", 20)+paint(p, part.Status, string(part.Status))+" ", part.Name+": "+part.Detail)
			}
		}
	}
	if !explained && g.Detail != "" {
		p.paragraph("  ", g.Detail)
	}
	// A standing finding may give the reason too, and then this run has nothing to replay.
	isWrong := slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Reason == api.ReasonWrongResult })
	if isWrong && !r.Injected {
		p.paragraph("  ", "Keep jobs off this GPU. To replay: "+suite.ReplayCommand(r, 0))
	}
	if p.width > 0 && (verbose || g.Verdict == api.Unhealthy) {
		p.smMap(g)
	}
	p.line("")
}

// identify gives all that it takes to pull the right card.
func identify(id api.Identity) string {
	parts := []string{fmt.Sprint("gpu ", id.Index)}
	if id.UUID != "" {
		parts = append(parts, string(id.UUID))
	}
	if id.Serial.Valid {
		parts = append(parts, "serial "+id.Serial.Value)
	}
	return strings.Join(parts, ", ")
}

// notCovered lists once what the tests left out, and names the GPUs unless it holds for all.
func (p *page) notCovered(gpus []api.GPUReport, verbose bool) {
	gpus = slices.DeleteFunc(slices.Clone(gpus), func(g api.GPUReport) bool { return len(g.Checks) == 0 })
	var unplanned, planned []string
	holders := map[string][]int{}
	for _, g := range gpus {
		omissions := checks.OmissionsOf(g)
		for _, what := range g.NotCovered {
			switch {
			case holders[what] != nil:
			case slices.Contains(omissions, what):
				planned = append(planned, what)
			default:
				unplanned = append(unplanned, what)
			}
			holders[what] = append(holders[what], g.Index)
		}
	}
	// The reader chose the level and the checks, so what else was left out is the news.
	order := slices.Concat(unplanned, planned)
	for i, what := range order {
		if len(holders[what]) < len(gpus) {
			order[i] += " (" + format.GPUs(holders[what]) + ")"
		}
	}
	const lead = "Not covered: "
	switch {
	case len(order) == 0:
	case verbose:
		p.paragraph(lead, strings.Join(order, "; ")+".")
	default:
		p.paragraph(lead, abridge(order, cmp.Or(p.width, 120)-len(lead)))
	}
}

// abridge gives as many of the first items as fit the width, but at least one, and counts the rest.
func abridge(items []string, width int) string {
	text := strings.Join(items, "; ") + "."
	for shown := len(items) - 1; shown > 0 && len(text) > width; shown-- {
		text = fmt.Sprintf("%s; and %d more (--verbose).", strings.Join(items[:shown], "; "), len(items)-shown)
	}
	return text
}

func (p *page) conclusion(r api.Report) {
	if r.Injected {
		p.paragraph("Note: ", "a fault was injected on purpose. This report says nothing of the hardware.")
	}
	if problem := hiddenProblem(r.Outcome, r.Node, r.Findings); problem != "" {
		p.paragraph("Note: ", problem)
	}
	text := fmt.Sprintf("%s, %s, %.2f s, seed %d", summary(r), describeRun(r), r.DurationSeconds, r.Seed)
	if isNodeVerdict(r) {
		text = r.Detail
	}
	if caveat := sheet.Caveat(r.GPUs); caveat != "" {
		text += " (" + caveat + ")"
	}
	p.verdict(r.Verdict, text)
}

// isNodeVerdict reports whether a verdict other than healthy is the node's, and does not only repeat a GPU's.
func isNodeVerdict(r api.Report) bool {
	return r.Verdict != api.Healthy && r.Verdict == health.RollUp(r.Node, r.Findings, nil).Verdict
}

func describeRun(r api.Report) string {
	if r.Kind != api.RunSelftest {
		return string(r.Kind)
	}
	if slices.ContainsFunc(r.GPUs, func(g api.GPUReport) bool { return g.Level != "" && g.Level != r.Level }) {
		return string(r.Level) + " level (quick where shared)"
	}
	return string(r.Level) + " level"
}

// summary counts the GPUs that share the node's verdict.
func summary(r api.Report) string {
	alike := len(slices.DeleteFunc(slices.Clone(r.GPUs), func(g api.GPUReport) bool { return g.Verdict != r.Verdict }))
	noun := "GPU"
	if slices.ContainsFunc(r.GPUs, func(g api.GPUReport) bool { return g.ParentUUID != "" }) {
		noun = "device"
	}
	if alike == len(r.GPUs) {
		return format.Count(alike, noun)
	}
	return fmt.Sprintf("%d of %d %ss", alike, len(r.GPUs), noun)
}

// standingFindings shows what was known of the node and its cards apart from a run.
func (p *page) standingFindings(r api.Report) {
	for _, f := range r.Findings {
		if f.Severity != api.SeverityInfo {
			p.findingDetails(locatedFinding{Finding: f, location: "Standing finding on the node"})
		}
	}
	for _, g := range r.GPUs {
		for _, f := range g.Findings {
			if f.Severity != api.SeverityInfo {
				p.findingDetails(locatedFinding{f, "Standing finding on " + format.Label(g.Identity), api.Some(g.Index)})
			}
		}
	}
}
