package webpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/report"
)

type finding struct {
	report.Finding
	Place place
	Facts []fact
}

// A place is what a finding or a step is about. index is set for a whole GPU.
type place struct {
	name  string
	index api.Optional[int]
}

func placeOfGPU(id api.Identity) place {
	return place{name: format.Label(id), index: api.Optional[int]{Value: id.Index, Valid: id.ParentUUID == "" && id.Index >= 0}}
}

func (p place) String() string {
	return p.name
}

// A fact is a value under its label or, if IsGap, the reason that there is none.
type fact struct {
	Label, Value  string
	IsGap, IsCode bool
}

// findings puts the most severe first, and among those the strongest action.
func findings(cards []report.Card, others []report.Finding) (all []finding) {
	for _, f := range others {
		all = append(all, describe(f, place{name: cmp.Or(format.Component(f.Component), placeOf(f.Card, nil))}))
	}
	for _, c := range cards {
		for _, f := range c.Findings {
			all = append(all, describe(f, placeOfGPU(c.Identity)))
		}
	}
	severities := []api.Severity{api.SeverityWarning, api.SeverityCritical}
	actions := []api.Action{api.ActionWatch, api.ActionRestartJob, api.ActionResetGPU, api.ActionReboot, api.ActionInspect, api.ActionReplace}
	slices.SortStableFunc(all, func(a, b finding) int {
		return cmp.Or(slices.Index(severities, b.Severity)-slices.Index(severities, a.Severity), slices.Index(actions, b.Action)-slices.Index(actions, a.Action))
	})
	return all
}

func describe(f report.Finding, where place) finding {
	var remedies []string
	for _, remedy := range f.ClearsOn {
		remedies = append(remedies, string(remedy))
	}
	facts := []fact{
		{Label: "Code", Value: f.Code, IsCode: true}, {Label: "Likely fault", Value: string(f.Fault)},
		{Label: "Action", Value: string(f.Action)}, {Label: "Clears on", Value: strings.Replace(strings.Join(remedies, " or "), " or ", ", ", max(0, len(remedies)-2))},
		{Label: "First seen", Value: stampOf(f.FirstSeen)},
	}
	if f.Count > 1 {
		facts = append(facts, fact{Label: "Seen", Value: fmt.Sprint(f.Count, " times")}, fact{Label: "Last seen", Value: stampOf(f.LastSeen)})
	}
	if f.Recurrences > 0 {
		facts = append(facts, fact{Label: "Came back", Value: format.Count(f.Recurrences, "time")})
	}
	facts = append(facts, fact{Label: "Along with", Value: strings.Join(f.Related, ", "), IsCode: true},
		fact{Label: "Serial", Value: f.Serial, IsCode: true}, fact{Label: "UUID", Value: string(f.UUID), IsCode: true})
	return finding{f, where, slices.DeleteFunc(facts, func(x fact) bool { return x.Value == "" })}
}

// A step is one thing to do, in all the places that call for it.
type step struct {
	Places       []place
	What, Advice string
}

// Where names the places in a few words, however many they are.
func (s step) Where() string {
	return listPlaces(s.Places)
}

// Steps gives the page's list of what to do, a line for each.
func Steps(d *report.Data) (lines []string) {
	cards, others := d.Cards()
	for _, s := range steps(d, cards, findings(cards, others)) {
		lines = append(lines, strings.TrimSpace(s.Where()+": "+s.What+" "+s.Advice))
	}
	return lines
}

func steps(d *report.Data, cards []report.Card, findings []finding) (all []step) {
	at := map[[2]string]int{}
	add := func(where place, what, advice string) {
		i, known := at[[2]string{what, advice}]
		if !known {
			i = len(all)
			at[[2]string{what, advice}] = i
			all = append(all, step{What: what, Advice: advice})
		}
		all[i].Places = append(all[i].Places, where)
	}
	said := map[api.Reason]bool{"": true}
	for _, f := range findings {
		if tone(f.Severity) != "none" {
			add(f.Place, f.Summary+".", f.Advice)
			said[api.Reason(f.Code)] = true
		}
	}
	// What no finding explains, such as a busy GPU, has its next step in its own words.
	addOutcome := func(where place, o api.Outcome) {
		add(where, cmp.Or(o.Detail, string(o.Reason), string(o.Verdict)), "")
	}
	isNodes := d.Verdict != api.Healthy && d.Node.Verdict == d.Verdict && !said[d.Reason]
	if isNodes {
		addOutcome(place{name: "node"}, d.Outcome)
	}
	for _, c := range cards {
		isSaid := slices.ContainsFunc(c.Findings, func(f report.Finding) bool { return f.Code == string(c.Reason) })
		if c.Reason != "" && !isSaid && (!isNodes || c.Reason != d.Reason) && (!errcode.IsNodeWide(c.Reason) || !said[c.Reason]) {
			addOutcome(placeOfGPU(c.Identity), c.Outcome)
		}
	}
	return all
}

// listPlaces writes "gpu 0", "gpu 1" and "gpu 2" as "gpu 0-2".
func listPlaces(places []place) string {
	var indices []int
	var others []string
	for _, p := range places {
		if p.index.Valid {
			indices = append(indices, p.index.Value)
		} else {
			others = append(others, p.name)
		}
	}
	slices.Sort(indices)
	if len(indices) > 0 {
		others = append(others, "gpu "+format.Ranges(slices.Compact(indices)))
	}
	return strings.Join(slices.Compact(others), ", ")
}
