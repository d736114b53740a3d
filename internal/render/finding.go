package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

func countedSummary(f api.Finding) string {
	if f.Count > 1 {
		return fmt.Sprintf("%s (%d times)", f.Summary, f.Count)
	}
	return f.Summary
}

func (p *page) evidence(lines []string) {
	label := "Evidence"
	for _, line := range lines {
		p.field(label, line)
		label = ""
	}
}

// verdictOf gives a severity its colour.
func verdictOf(severity api.Severity) api.Verdict {
	return map[api.Severity]api.Verdict{api.SeverityInfo: api.Healthy, api.SeverityWarning: api.Degraded, api.SeverityCritical: api.Unhealthy}[severity]
}

func (p *page) diagnosis(d api.Diagnosis) {
	p.line("%s%s", p.fieldLabel("Severity"), paint(p, verdictOf(d.Severity), string(d.Severity)))
	p.field("Fault", string(d.Fault))
	p.field("Action", string(d.Action)+": "+d.Advice)
}

func (p *page) field(label, text string) {
	p.paragraph(p.fieldLabel(label), text)
}

func (p *page) fieldLabel(label string) string {
	return "  " + pad(p.faint(label), 11)
}

func remedies(list []api.Remedy) string {
	var names []string
	for _, remedy := range list {
		names = append(names, string(remedy))
	}
	return strings.Join(names, " or ")
}

func subjectName(f api.Finding) string {
	if f.Component.Kind == api.ComponentNVSwitch {
		return "NVSwitch " + cardName(f.Card)
	}
	if f.Component.Kind != "" {
		return strings.TrimPrefix(f.Host+", "+format.Component(f.Component), ", ")
	}
	return cardName(f.Card)
}

// cardName gives all that is known of which card to pull.
func cardName(c api.Card) string {
	parts := []string{c.Host, c.PCIPrefix.Value, string(c.UUID)}
	if c.Serial != "" {
		parts = append(parts, "serial "+c.Serial)
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), "no card named")
}
