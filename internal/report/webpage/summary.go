package webpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/suite"
)

// Summary says in a line what the verdict rests on.
func Summary(d *report.Data) string {
	cards, _ := d.Cards()
	switch {
	case d.Injected:
		return "a rehearsal, which says nothing of the hardware. " + d.Detail
	case d.Detail != "":
		return d.Detail
	}
	return headline(d, cards)
}

func headline(d *report.Data, cards []report.Card) string {
	noun := "GPU"
	if slices.ContainsFunc(cards, func(c report.Card) bool { return c.ParentUUID != "" }) {
		noun = "device"
	}
	all := format.Count(len(cards), noun)
	counts := map[string]int{}
	for _, c := range cards {
		counts[tone(c.Verdict)]++
	}
	var parts []string
	for _, kind := range [][2]string{{"bad", "unhealthy"}, {"warn", "degraded"}, {"unsure", "not judged"}, {"good", "healthy"}} {
		if n := counts[kind[0]]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind[1]))
		}
	}
	tally := all + ": " + strings.Join(parts, ", ") + "."
	switch {
	case d.Verdict == api.Healthy && len(d.Tests()) == 0:
		return "No fault stands against " + all + ". No test was run for this report."
	case d.Verdict == api.Healthy:
		return "No fault was found in " + all + "."
	case len(cards) == 0:
		return "No GPU could be read."
	case counts[tone(d.Verdict)] > 0:
		return tally
	case tone(d.Verdict) == "unsure":
		return "The node could not be judged in full. So far, " + tally
	}
	return "The fault is the node's. " + tally
}

// A stage is one of the three things that a report can rest on. Verdict is empty if it did not run.
type stage struct {
	Name, About string
	Verdict     api.Verdict
}

func stages(d *report.Data) []stage {
	all := []stage{{Name: "Status"}, {Name: "Self-test"}, {Name: "Burn"}}
	if d.Status != nil {
		all[0].Verdict = d.Status.Verdict
		all[0].About = "Readings and the driver's errors"
	}
	if r := d.Selftest; r != nil {
		all[1].Verdict = r.Verdict
		all[1].About = fmt.Sprintf("%s level, %s, seed %d", r.Level, span(r.DurationSeconds), r.Seed)
	}
	if r := d.Burn; r != nil {
		all[2].Verdict = r.Verdict
		all[2].About = fmt.Sprintf("full load, %s, seed %d", span(suite.LongestCheck(*r)), r.Seed)
	}
	return all
}
