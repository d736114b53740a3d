package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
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
		clearRecovered(findings, event.LastSeen, func(f *api.Finding) bool {
			return f.Code == codeOfXid(event.Xid.Value) && identity.SameCard(f.Card, event.Card)
		})
		return findings
	}
	event = withoutConflictingUUID(findings, event)
	code, _ := diagnose(event, event.Count, overrides)
	if code == "" || isAccountedFor(findings, api.Finding{Diagnosis: api.Diagnosis{Code: code}, Card: event.Card, LastSeen: event.LastSeen}) {
		return findings
	}
	if cause, isUnlogged := unloggedCause(findings, event, overrides); isUnlogged {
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
		isOnCard := identity.IsNamed(f.Card) && f.Component.Kind == ""
		if f.Cleared == nil && f.Severity == critical && needsMore && isForgotten && isOnCard && isOnHost(&f, boot) {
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
		countOccurrence(f, old.LastSeen)
		keepWorse(f, r.after(0))
		addEvidence(f, old.Evidence...)
	}
	return findings
}

// unloggedCause returns the Xid that an event names as its cause, if that matters and the log has lost its line.
func unloggedCause(findings []api.Finding, event api.Event, overrides Overrides) (cause api.Event, isUnlogged bool) {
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
	keepWorse(f, d)
	if event.RecoveryAction.Valid {
		f.ClearsOn = d.ClearsOn
		if mayBeWithdrawn {
			f.ClearsOn = append([]api.Remedy{api.RemedyRecovery}, d.ClearsOn...)
		}
	}
	addEvidence(f, kernlog.Stamped(event.Stamp, event.Message))
	return findings
}

// isWithdrawable is true of the recovery actions that the driver takes back once they are done: to drain P2P, and to recover IMEX.
func isWithdrawable(action int) bool {
	return action == 3 || action == 5
}
