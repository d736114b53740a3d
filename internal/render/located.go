package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
)

// A locatedFinding knows what an operator calls its card.
type locatedFinding struct {
	api.Finding
	location string
	index    api.Optional[int]
}

// locatedFindings puts the most severe first.
func locatedFindings(h api.Health) (all []locatedFinding) {
	for _, f := range h.Findings {
		all = append(all, locatedFinding{Finding: f, location: locationOnNode(f)})
	}
	for _, g := range h.GPUs {
		for _, f := range g.Findings {
			all = append(all, locatedFinding{f, format.Label(g.Identity), api.Some(g.Index)})
		}
	}
	order := []api.Severity{api.SeverityCritical, api.SeverityWarning, api.SeverityInfo}
	slices.SortStableFunc(all, func(a, b locatedFinding) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	return all
}

// locationsOf names every GPU that has the same finding, or gives the address of a card that has no index.
func locationsOf(first locatedFinding, all []locatedFinding) string {
	var indices []int
	for _, f := range all {
		if f.index.Valid && f.Code == first.Code && f.Action == first.Action {
			indices = append(indices, f.index.Value)
		}
	}
	if !first.index.Valid {
		return cmp.Or(first.PCIPrefix.Value, first.location)
	}
	return format.GPUs(indices)
}

func (p *page) findingDetails(f locatedFinding) {
	if name := format.Component(f.Component); name != "" && name != f.location {
		f.location += ", " + name
	} else if identity.IsNamed(f.Card) {
		f.location += ", " + cardName(f.Card)
	}
	p.paragraph("", f.location)
	p.field("What", countedSummary(f.Finding)+" ["+f.Code+"]")
	if f.FirstSeen.Valid {
		p.field("Since", f.FirstSeen.Value.Local().Format(time.DateTime))
	}
	p.diagnosis(f.Diagnosis)
	clears := remedies(f.ClearsOn)
	if slices.Contains(f.ClearsOn, api.RemedyAck) {
		clears += " (gpud ack" + ackSubject(f) + " --code " + f.Code + ")"
	}
	if clears != "" {
		p.field("Clears on", clears)
	}
	p.evidence(f.Evidence)
	p.line("")
}

// ackSubject gives the flag that keeps an ack from clearing the same code elsewhere. A card has no index in a pause.
func ackSubject(f locatedFinding) string {
	switch {
	case f.index.Valid:
		return fmt.Sprint(" --gpu ", f.index.Value)
	case f.Component.Kind != "" && f.Component.Name != "" && f.UUID == "":
		return " --component " + shellWord(f.Component.Name)
	case identity.IsNamed(f.Card):
		return " --gpu " + shellWord(cmp.Or(string(f.UUID), f.PCIPrefix.Value))
	}
	return ""
}

// locationOnNode names a finding's component, unless its address does.
func locationOnNode(f api.Finding) string {
	if f.PCIPrefix.Valid {
		return "node"
	}
	return cmp.Or(format.Component(f.Component), "node")
}

// shellWord makes a name one word of a command that the reader may paste into a shell.
func shellWord(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_/:.-") == "" {
		return name
	}
	return format.ShellQuote(name)
}
