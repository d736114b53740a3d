package health

import (
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// A subject is what a finding is about: a card, a component or, with neither, the node.
type subject struct {
	card      api.Card
	component api.Component
}

func subjectOf(f api.Finding) subject {
	return subject{f.Card, f.Component}
}

// is reports whether a finding is about this subject. An NVSwitch goes by its card.
func (s subject) is(f api.Finding) bool {
	return identity.SameCard(s.card, f.Card) && (identity.IsNamed(s.card) || s.component.Name == f.Component.Name)
}

// about is [rule.after] for a fault that may be a component's, whose advice must not speak of a GPU.
func (r rule) about(component api.Component, recurrences int) api.Diagnosis {
	d := r.after(recurrences)
	if component.Kind != "" {
		e := r.escalated(recurrences)
		d.Advice = strings.TrimSpace(e.componentAdvice() + " " + e.hint)
	}
	return d
}

func (e entry) componentAdvice() string {
	switch {
	case e.action == none, e.action == reboot:
		return e.advice()
	case e.action == watch:
		return "Keep the node in service, and watch for more."
	case e.action == replace:
		return "Drain the node and have the part replaced. In a cloud, give the node back."
	case e.severity == critical:
		return "Drain the node and have it inspected."
	}
	return ""
}
