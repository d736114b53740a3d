package health

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// AfterOwnPast takes the comparison of a card's speeds with its own past, which has a part for each speed.
func AfterOwnPast(findings []api.Finding, card api.Card, c api.Check, now time.Time) []api.Finding {
	findings = afterComparison(findings, codeSlowerThanBefore, card, c, now.UTC())
	clearPassed(findings, codeSlowerThanBefore, now.UTC())
	return findings
}

// AcceptedSlowdowns lists the speeds of a card whose fall an operator has acknowledged since a time.
func AcceptedSlowdowns(findings []api.Finding, card api.Card, since time.Time) (ids []string) {
	for _, f := range findings {
		isAccepted := f.Cleared != nil && f.Cleared.By == api.RemedyAck && f.Cleared.Time.Value.After(since)
		if f.Code == codeSlowerThanBefore && isAccepted && identity.SameCard(f.Card, card) {
			ids = append(ids, f.Checks...)
		}
	}
	return ids
}
