package webpage

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/report"
)

// A gap lists what one part of the report cannot speak for.
type gap struct {
	Part  string
	Lines []string
}

func gaps(d *report.Data, cards []report.Card) []gap {
	all := []gap{{"This report", slices.Clone(d.NotCovered)}}
	if len(d.Tests()) == 0 && d.BurnSeconds == 0 {
		all[0].Lines = append(all[0].Lines, "whether the GPUs compute correctly now, and their speeds: 'gpud report --test' tests that")
	}
	if d.Status == nil {
		all[0].Lines = append(all[0].Lines, "the node's status and events, which a saved test does not hold")
	} else {
		all = append(all, gap{"Status", d.Status.NotWatched})
	}
	if d.Selftest != nil {
		all = append(all, gap{"Self-test", untested(cards, func(c report.Card) *api.GPUReport { return c.Selftest })})
	}
	if d.Burn != nil {
		all = append(all, gap{"Burn", untested(cards, func(c report.Card) *api.GPUReport { return c.Burn })})
	}
	return slices.DeleteFunc(all, func(g gap) bool { return len(g.Lines) == 0 })
}

// untested says each thing once, with the GPUs that it holds for unless that is all that were tested.
func untested(cards []report.Card, part func(report.Card) *api.GPUReport) (lines []string) {
	const everything = "everything"
	places := map[string][]place{}
	tested := 0
	for _, c := range cards {
		if c.UUID != "" && slices.ContainsFunc(cards, func(x report.Card) bool { return x.ParentUUID == c.UUID }) {
			continue // its instances are tested in its place
		}
		left := []string{everything}
		if g := part(c); g != nil && len(g.Checks) > 0 {
			left = g.NotCovered
			tested++
		}
		for _, what := range left {
			if places[what] == nil {
				lines = append(lines, what)
			}
			places[what] = append(places[what], placeOfGPU(c.Identity))
		}
	}
	for i, what := range lines {
		if len(places[what]) < tested || what == everything {
			lines[i] += " (" + listPlaces(places[what]) + ")"
		}
	}
	return lines
}

func notesOf(d *report.Data) []string {
	all := slices.Clone(d.Notes)
	if d.Status != nil {
		all = append(all, d.Status.Notes...)
	}
	for _, r := range d.Tests() {
		all = append(all, r.Notes...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(note string) bool {
		isRepeat := seen[note]
		seen[note] = true
		return isRepeat
	})
}
