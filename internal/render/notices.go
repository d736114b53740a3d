package render

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// A Notice is one thing that [Status] says beside its table, in brief. Its text is safe to print.
type Notice struct {
	Label, Text string
	// Verdict gives the label's colour. It is empty for what is no fault.
	Verdict api.Verdict
	// GPU is the index of the one card that it is about, if there is one.
	GPU api.Optional[int]
	// IsMinor is set for all but the faults and the leases.
	IsMinor bool
}

// Headline is the first line of [Status], after the verdict.
func Headline(h api.Health) string {
	return format.Printable(healthSummary(h))
}

// Notices lists the faults, the leases, and then all that matters less.
func Notices(h api.Health) []Notice {
	var first, last []Notice
	for _, f := range locatedFindings(h) {
		n := Notice{Label: string(f.Severity), GPU: f.index, Text: f.location + ": " + countedSummary(f.Finding) + "."}
		if f.Component.Kind != "" {
			n.Text = string(f.Component.Kind) + " " + f.Component.Name + ": " + countedSummary(f.Finding) + "."
		} else if !f.index.Valid && f.PCIPrefix.Valid {
			n.Text = f.PCIPrefix.Value + ": " + countedSummary(f.Finding) + "."
		}
		if f.Severity == api.SeverityInfo {
			n.Label = "no fault"
			last = append(last, n)
			continue
		}
		n.Text += " " + f.Advice
		n.Verdict = verdictOf(f.Severity)
		first = append(first, n)
	}
	for _, g := range h.GPUs {
		if g.Verdict == api.Unknown && g.Reason != h.Reason {
			first = append(first, Notice{Label: string(g.Verdict), Text: format.Label(g.Identity) + ": " + g.Detail, Verdict: g.Verdict, GPU: api.Some(g.Index)})
		}
	}
	for _, l := range h.Leases {
		first = append(first, Notice{Label: "lease", Text: describeLease(l, h.GPUs)})
	}
	for _, note := range h.Notes {
		last = append(last, Notice{Label: "note", Text: note})
	}
	for _, what := range h.NotWatched {
		last = append(last, Notice{Label: "not watched", Text: what})
	}
	all := slices.Concat(first, last)
	for i := range all {
		all[i].IsMinor = i >= len(first)
		all[i].Label = format.Printable(all[i].Label)
		all[i].Text = format.Printable(all[i].Text)
	}
	return all
}
