package health

import (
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

func isOn(f api.Finding, id api.Identity) bool {
	return f.Component.Kind == "" && identity.IsOn(f.Card, id)
}
