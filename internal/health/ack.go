package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// An Ack is an operator's statement that some findings have been dealt with.
type Ack struct {
	request api.AckRequest
	user    string
	cards   Choice
	// status is what the operator was shown.
	status api.Health
	// seen, unless nil, holds the findings as they were when the operator asked.
	seen []api.Finding
}

// NewAck looks up the cards that a request names, in the status and among all the findings.
func NewAck(request api.AckRequest, h api.Health, findings []api.Finding, user string) (Ack, error) {
	known := h
	known.Findings = slices.Clone(h.Findings)
	for _, f := range findings {
		isShown := func(shown api.Finding) bool { return shown.UUID == f.UUID }
		if f.Cleared == nil && OutlastsReboot(f) && !slices.ContainsFunc(known.Findings, isShown) {
			known.Findings = append(known.Findings, f)
		}
	}
	cards, err := Choose(known, request.GPUs)
	return Ack{request: request, user: user, cards: cards, status: h}, err
}

func (a Ack) covers(f *api.Finding) bool {
	// An incident is shown under one code, and is cleared as a whole.
	codes := a.request.Codes
	hasCode := len(codes) == 0 || slices.Contains(codes, f.Code) || slices.ContainsFunc(AllFindings(a.status), func(i api.Finding) bool {
		isSamePlace := i.Component == f.Component && (i.PCIPrefix == f.PCIPrefix || !f.PCIPrefix.Valid)
		return slices.Contains(codes, i.Code) && slices.Contains(i.Related, f.Code) && isSamePlace
	})
	if len(a.request.GPUs)+len(a.request.Components) > 0 {
		return hasCode && (a.cards.Has(f.Card) || f.Component.Name != "" && slices.Contains(a.request.Components, f.Component.Name))
	}
	return hasCode && !a.isOfAbsentCard(*f)
}

// isOfAbsentCard is true of a fault that a card would bring back with it. Only naming that card clears it.
func (a Ack) isOfAbsentCard(f api.Finding) bool {
	switch {
	case f.UUID == "", !OutlastsReboot(f):
		return false
	case len(a.status.GPUs) > 0:
		return !slices.ContainsFunc(a.status.GPUs, func(g api.GPUHealth) bool { return isOn(f, g.Identity) })
	}
	// No card is listed, as during a pause.
	isShown := slices.ContainsFunc(a.status.Findings, func(shown api.Finding) bool { return identity.SameFinding(shown, f) })
	isMissing := slices.ContainsFunc(a.status.Findings, func(shown api.Finding) bool { return shown.Code == codeMissing && shown.UUID == f.UUID })
	return !isShown || isMissing
}

// UpTo limits an ack to the faults that had happened when the findings were these.
func (a Ack) UpTo(seen []api.Finding) Ack {
	a.seen = append([]api.Finding{}, seen...)
	return a
}

func (a Ack) hasSeen(f *api.Finding) bool {
	return a.seen == nil || slices.ContainsFunc(a.seen, func(old api.Finding) bool {
		return old.Cleared == nil && identity.SameFinding(old, *f) && old.Count >= f.Count
	})
}

// Apply returns the findings with those cleared that it covers.
func (a Ack) Apply(findings []api.Finding, now time.Time) []api.Finding {
	findings = slices.Clone(findings)
	Acknowledge(findings, func(f *api.Finding) bool { return a.covers(f) && a.hasSeen(f) }, now, a.user, a.request.Note)
	return findings
}

// Answer lists what [Ack.Apply] cleared at that time, and what stands all the same. Give it the findings after a further snapshot.
func (a Ack) Answer(findings []api.Finding, applied time.Time) api.Acknowledgement {
	answer := api.Acknowledgement{Cleared: []api.Finding{}, Standing: []api.Finding{}}
	for _, f := range findings {
		if f.Cleared == nil && a.covers(&f) {
			answer.Standing = append(answer.Standing, f)
		}
	}
	for _, f := range findings {
		isBack := slices.ContainsFunc(answer.Standing, func(s api.Finding) bool { return s.Code == f.Code && subjectOf(s) == subjectOf(f) })
		if f.Cleared != nil && f.Cleared.By == api.RemedyAck && f.Cleared.Time.Value.Equal(applied) && !isBack {
			answer.Cleared = append(answer.Cleared, f)
		}
	}
	return answer
}

// Acknowledge clears, in place, the standing findings that are chosen.
func Acknowledge(findings []api.Finding, isChosen func(*api.Finding) bool, now time.Time, user, note string) {
	clearFindings(findings, api.Clearance{By: api.RemedyAck, Time: api.Some(now), User: user, Note: note}, isChosen)
}
