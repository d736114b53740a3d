package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

const (
	maxEvidence = 5
	// recurrenceWindow is how long a remedy must hold for the same fault to count as new.
	recurrenceWindow = 30 * 24 * time.Hour
)

// AfterEvent returns the findings, standing and cleared, as they are after an
// event. Like append, it may reuse the slice that it is given.
func AfterEvent(findings []api.Finding, event api.Event, overrides Overrides) []api.Finding {
	switch {
	case event.Kind == api.EventBoot:
		return afterBoot(findings, event)
	case event.Kind == api.EventDriverLoaded:
		clearFindings(findings, api.Clearance{By: api.RemedyReset, Time: event.LastSeen}, func(f *api.Finding) bool {
			isOfThisLoad := event.Devices > 0 && f.Code == string(api.EventUnsupportedGPU)
			return isOnHost(f, event) && !isOfThisLoad
		})
		return findings
	case event.RecoveryAction == api.Some(0):
		// The driver logs this when it withdraws a request from a live GPU, and never after a reset.
		clearFindings(findings, api.Clearance{By: api.RemedyRecovery, Time: event.LastSeen}, func(f *api.Finding) bool {
			return f.Code == codeOfXid(event.Xid.Value) && identity.SameCard(f.Card, event.Card)
		})
		return findings
	}
	event = withoutContestedName(findings, event)
	code, _ := diagnose(event, event.Count, overrides)
	if code == "" || isAccountedFor(findings, api.Finding{Diagnosis: api.Diagnosis{Code: code}, Card: event.Card, LastSeen: event.LastSeen}) {
		return findings
	}
	if cause, isUnseen := unseenCause(findings, event, overrides); isUnseen {
		findings = countEvent(findings, codeOfXid(cause.Xid.Value), cause, overrides)
	}
	findings = countEvent(findings, code, event, overrides)
	overrides.ApplyToFindings(findings)
	placeAssertions(findings)
	return findings
}

func isOnHost(f *api.Finding, event api.Event) bool {
	return event.Host == "" || f.Host == event.Host
}

// afterBoot clears what a reboot clears. A card that needed more than that keeps a warning.
func afterBoot(findings []api.Finding, boot api.Event) []api.Finding {
	var uncured []api.Finding
	for _, f := range findings {
		needsMore := f.Action == replace || f.Action == inspect && f.Recurrences > 0
		// What shows in the readings is raised again from them.
		isForgotten := slices.Contains(f.ClearsOn, api.RemedyReboot) && !slices.Contains(f.ClearsOn, api.RemedyRecovery)
		isCards := identity.IsNamed(f.Card) && f.Component.Kind == ""
		if f.Cleared == nil && f.Severity == critical && needsMore && isForgotten && isCards && isOnHost(&f, boot) {
			uncured = append(uncured, f)
		}
	}
	clearFindings(findings, api.Clearance{By: api.RemedyReboot, Time: boot.LastSeen}, func(f *api.Finding) bool { return isOnHost(f, boot) })
	for _, old := range uncured {
		r := ruleOf(codeUncured)
		r.fault = old.Fault
		r.action = old.Action
		r.summary += ": " + old.Summary
		var f *api.Finding
		findings, f = findOrAdd(findings, codeUncured, old.Card, old.FirstSeen)
		f.Count++
		f.LastSeen = old.LastSeen
		if d := r.after(0); f.Severity == "" || compareWeight(d, f.Diagnosis) > 0 {
			f.Diagnosis = d
		}
		addEvidence(f, old.Evidence...)
	}
	return findings
}

// unseenCause returns the Xid that an event names as its cause, if that matters and the log has lost its line.
func unseenCause(findings []api.Finding, event api.Event, overrides Overrides) (cause api.Event, isUnseen bool) {
	if event.CausedByXid.Value == 0 {
		return cause, false
	}
	cause = event
	cause.Xid = event.CausedByXid
	cause.Count = 1
	code, e := diagnose(cause, cause.Count, overrides)
	wasSeen := slices.ContainsFunc(findings, func(f api.Finding) bool {
		return f.Code == code && identity.SameCard(f.Card, event.Card) && (f.Cleared == nil || f.Cleared.By == api.RemedyAck)
	})
	return cause, !wasSeen && e.severity != info
}

// countEvent raises an event's finding, or brings the one that stands up to date.
func countEvent(findings []api.Finding, code string, event api.Event, overrides Overrides) []api.Finding {
	findings, f := findOrAddOn(findings, code, subject{event.Card, event.Component}, event.FirstSeen)
	f.Count += event.Count
	f.LastSeen = event.LastSeen
	if event.Kind == api.EventSXid {
		f.Component = nvSwitchAt(event.Card)
	}
	_, e := diagnose(event, f.Count, overrides)
	d := e.escalated(f.Recurrences).diagnosis(code)
	if event.Kind != api.EventXid && event.Kind != api.EventSXid {
		r := ruleOf(code)
		r.entry = e
		d = r.about(event.Component, f.Recurrences)
	}
	mayBeWithdrawn := isWithdrawable(event.RecoveryAction.Value) && (f.Severity == "" || slices.Contains(f.ClearsOn, api.RemedyRecovery))
	if f.Severity == "" || compareWeight(d, f.Diagnosis) > 0 {
		f.Diagnosis = d
	}
	if event.RecoveryAction.Valid {
		f.ClearsOn = d.ClearsOn
		if mayBeWithdrawn {
			f.ClearsOn = append([]api.Remedy{api.RemedyRecovery}, d.ClearsOn...)
		}
	}
	if event.Stamp != "" {
		event.Message = "[" + event.Stamp + "] " + event.Message
	}
	addEvidence(f, event.Message)
	return findings
}

// isWithdrawable is true of the recovery actions that the driver takes back once they are done: to drain P2P, and to recover IMEX.
func isWithdrawable(action int) bool {
	return action == 3 || action == 5
}

// findOrAdd returns a card's standing finding with this code, which it adds if there is none.
func findOrAdd(findings []api.Finding, code string, card api.Card, now api.Optional[time.Time]) ([]api.Finding, *api.Finding) {
	return findOrAddOn(findings, code, subject{card: card}, now)
}

func findOrAddOn(findings []api.Finding, code string, s subject, now api.Optional[time.Time]) ([]api.Finding, *api.Finding) {
	recurrences := 0
	for i := range findings {
		switch f := &findings[i]; {
		case f.Code != code || !s.is(*f):
		case f.Cleared == nil:
			if f.UUID == "" {
				f.UUID, f.Serial = s.card.UUID, s.card.Serial
			}
			return findings, f
		case f.Severity == critical && wasRepaired(*f) && isWithin(f.Cleared.Time, now, recurrenceWindow):
			recurrences++
		}
	}
	findings = append(findings, api.Finding{
		Diagnosis: api.Diagnosis{Code: code}, Card: s.card, Component: s.component, FirstSeen: now, Evidence: []string{}, Recurrences: recurrences,
	})
	return findings, &findings[len(findings)-1]
}

// wasRepaired reports whether something was done about a cleared finding. An acknowledgement
// says so only where it is the one remedy.
func wasRepaired(f api.Finding) bool {
	return f.Cleared.By == api.RemedyReset || f.Cleared.By == api.RemedyReboot || f.Cleared.By == api.RemedyAck && OutlastsReboot(f)
}

// clearFindings clears those of the chosen findings that how is a remedy for.
func clearFindings(findings []api.Finding, how api.Clearance, isChosen func(*api.Finding) bool) {
	for i := range findings {
		if f := &findings[i]; f.Cleared == nil && isChosen(f) && slices.Contains(f.ClearsOn, how.By) {
			f.Cleared = &how
		}
	}
}

// isWithin is true if either time is unknown.
func isWithin(earlier, later api.Optional[time.Time], span time.Duration) bool {
	return !earlier.Valid || !later.Valid || later.Value.Sub(earlier.Value) <= span
}

func addEvidence(f *api.Finding, lines ...string) {
	for _, line := range lines {
		if line != "" && len(f.Evidence) < maxEvidence && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(slices.Clip(f.Evidence), line)
		}
	}
}
