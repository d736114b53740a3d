package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
)

// incidentWindow is how close in time the findings of one incident are.
const incidentWindow = time.Minute

// Incidents joins the findings that one fault set off, under the weightiest of
// them. Those that stand come first, and the worst first among them.
func Incidents(findings []api.Finding) []api.Finding {
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b api.Finding) int {
		return cmp.Or(cmp.Compare(incidentRank(&b), incidentRank(&a)), compareWeight(b.Diagnosis, a.Diagnosis))
	})
	incidents := []api.Finding{}
	for _, f := range sorted {
		i := 0
		for i < len(incidents) && !explains(&incidents[i], &f) {
			i++
		}
		if i == len(incidents) {
			incidents = append(incidents, f)
			continue
		}
		incident := &incidents[i]
		if f.Code != incident.Code {
			incident.Related = append(slices.Clip(incident.Related), f.Code)
		}
		addEvidence(incident, f.Evidence[:min(1, len(f.Evidence))]...)
		if f.Severity == incident.Severity && stronger(f.Action, incident.Action) {
			incident.Action, incident.Advice = f.Action, f.Advice
		}
	}
	return incidents
}

// incidentRank orders findings by which should name an incident. An Xid 154 says what to do, but not why.
func incidentRank(f *api.Finding) int {
	rank := 4 * severityRank(f.Severity)
	switch f.Code {
	case codeLost:
		rank += 3
	case codeMissing:
		rank += 2
	case "xid_154", "probe_failed", codeRecoveryAction, codeResetRequired, codeHung, codeLostAssertion, codeResetAssertion:
	default:
		if !isOfUnknownDIMM(f) {
			rank++
		}
	}
	if f.Cleared == nil {
		rank += 100
	}
	return rank
}

// explains reports whether a finding is part of a weightier one's incident.
func explains(incident, f *api.Finding) bool {
	switch {
	case f.Host != incident.Host, (f.Cleared == nil) != (incident.Cleared == nil):
		return false
	case f.Cleared != nil && *f.Cleared != *incident.Cleared:
		return false
	case f.Code == incident.Code:
		// One error of the host's memory may be logged twice, and only once with its module.
		return isOfUnknownDIMM(f) && areClose(incident, f)
	case f.Code == codeClientMismatch:
		return incident.Code == codeVersionMismatch
	case f.Code == "probe_failed":
		return incident.Code == codeLost || incident.Code == "unsupported_gpu"
	case !subjectOf(*incident).is(*f), !identity.IsNamed(f.Card) && f.Component.Name == "":
		return false
	case OutlastsReboot(*f) || OutlastsReboot(*incident):
		// What outlasts a reboot must stay in sight.
		return false
	case incident.Code == codeLost, incident.Code == codeMissing, isAssertion(*f):
		return true
	case isAboutSetting(incident) != isAboutSetting(f):
		// A setting is someone's choice, and its advice would not cure a fault that was found in the same minute.
		return false
	}
	isJobFault := func(f *api.Finding) bool { return f.Fault == application && f.Code != codeOfXid(kernlog.XidCleanup) }
	return !isJobFault(f) && areClose(incident, f)
}

func isAboutSetting(f *api.Finding) bool {
	switch f.Code {
	case codePowerLimitDiffers, codePowerLimitLow, codeClocksDiffer, codeLockedClockDiffers, codeClockLocked, codeECCDiffers:
		return true
	}
	return false
}

func areClose(a, b *api.Finding) bool {
	return isWithin(a.LastSeen, b.FirstSeen, incidentWindow) && isWithin(b.LastSeen, a.FirstSeen, incidentWindow)
}

func isOfUnknownDIMM(f *api.Finding) bool {
	return f.Component == api.Component{Kind: api.ComponentDIMM, Name: kernlog.UnknownDIMM}
}

func severityRank(s api.Severity) int {
	return slices.Index([]api.Severity{info, warning, critical}, s)
}

func compareWeight(a, b api.Diagnosis) int {
	switch {
	case a.Severity != b.Severity:
		return cmp.Compare(severityRank(a.Severity), severityRank(b.Severity))
	case stronger(a.Action, b.Action):
		return 1
	case stronger(b.Action, a.Action):
		return -1
	}
	return 0
}
