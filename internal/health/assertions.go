package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// One bad card makes the driver's assertions fail by the thousand, and they name no card. Alone they are
// the node's fault. Beside a finding that names the card they must not be, or its neighbours would be refused too.

func isAssertion(f api.Finding) bool {
	return f.Code == codeLostAssertion || f.Code == codeResetAssertion
}

// accountsFor reports whether a card's finding is what an assertion has met.
func accountsFor(f, assertion api.Finding) bool {
	switch {
	case !isAssertion(assertion), isAssertion(f), f.Cleared != nil, f.Severity != critical, f.Host != assertion.Host:
		return false
	case !identity.IsNamed(f.Card), f.Component.Kind != "", identity.IsNamed(assertion.Card) && !identity.SameCard(f.Card, assertion.Card):
		return false
	case f.Code == codeLost, f.Code == codeMissing:
		return true
	case assertion.Code == codeLostAssertion:
		return false
	case f.Code == codeResetRequired, f.Code == codeRecoveryAction:
		return true
	}
	return slices.Contains(f.ClearsOn, api.RemedyReset) && isWithin(assertion.LastSeen, f.FirstSeen, incidentWindow)
}

func isAccountedFor(findings []api.Finding, assertion api.Finding) bool {
	return isAssertion(assertion) && slices.ContainsFunc(findings, func(f api.Finding) bool { return accountsFor(f, assertion) })
}

// placeAssertions gives those that came first to the card whose finding followed.
func placeAssertions(findings []api.Finding) {
	for i := range findings {
		assertion := &findings[i]
		if !isAssertion(*assertion) || assertion.Cleared != nil || identity.IsNamed(assertion.Card) {
			continue
		}
		if j := slices.IndexFunc(findings, func(f api.Finding) bool { return accountsFor(f, *assertion) }); j >= 0 {
			assertion.Card = findings[j].Card
		}
	}
}
