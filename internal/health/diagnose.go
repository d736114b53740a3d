package health

import (
	"cmp"
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/kernlog"
)

// ExplainXid says what an Xid means when nothing else is known.
func ExplainXid(xid int, overrides Overrides) api.XidExplanation {
	_, known := findEntry(xids[:], xid)
	code, e := diagnose(api.Event{Kind: api.EventXid, Xid: api.Some(xid)}, 1, overrides)
	return api.XidExplanation{Xid: api.Some(xid), Known: known, Diagnosis: e.diagnosis(code)}
}

// ExplainSXid says what an SXid means when nothing else is known.
func ExplainSXid(sxid int, overrides Overrides) api.XidExplanation {
	_, known := findEntry(sxids[:], sxid)
	code, e := diagnose(api.Event{Kind: api.EventSXid, SXid: api.Some(sxid)}, 1, overrides)
	return api.XidExplanation{SXid: api.Some(sxid), Known: known, Diagnosis: e.diagnosis(code)}
}

// diagnose reads an event that has come count times. The code is empty if it is no fault.
func diagnose(event api.Event, count int, overrides Overrides) (code string, e entry) {
	switch event.Kind {
	case api.EventXid:
		return codeOfXid(event.Xid.Value), diagnoseXid(event, count, overrides)
	case api.EventSXid:
		code = fmt.Sprint(sxidPrefix, event.SXid.Value)
		return code, overrides.apply(code, diagnoseSXid(event))
	case api.EventPCIeCorrectable, api.EventPCIeNonFatal, api.EventPCIeFatal, api.EventIOMMUFault,
		api.EventAdapterFailed, api.EventAdapterTimeout, api.EventHostMemoryCorrectable, api.EventHostMemoryUncorrectable:
		return diagnoseHostEvent(event)
	case api.EventInitFailed, api.EventProbeFailed, api.EventUnsupportedGPU,
		api.EventRebootRequired, api.EventDriverCrashed, api.EventLostAssertion, api.EventResetAssertion:
		return string(event.Kind), ruleOf(string(event.Kind)).entry
	case api.EventLinkDiscoveryFailed:
		e = ruleOf(string(event.Kind)).entry
		if count < repeated {
			e.severity = info
			e.action = watch
			e.hint = ""
		}
		return string(event.Kind), e
	case api.EventDoubtfulLine:
		believed, _ := kernlog.AtFaceValue(event)
		if _, would := diagnose(believed, count, overrides); would.severity == critical {
			return codeDoubtful, ruleOf(codeDoubtful).entry
		}
	case api.EventVersionMismatch:
		e = ruleOf(codeClientMismatch).entry
		e.summary = fmt.Sprintf("a program's driver library is %s, but the kernel module is %s",
			cmp.Or(event.ClientVersion, "one version"), cmp.Or(event.ModuleVersion, "another"))
		return codeClientMismatch, e
	}
	return "", e
}

// One fault may print its line twice, so it takes a third to call it repeated.
const repeated = 3

func nvSwitchAt(card api.Card) api.Component {
	return api.Component{Kind: api.ComponentNVSwitch, Name: card.PCIPrefix.Value}
}

func diagnoseXid(event api.Event, count int, overrides Overrides) entry {
	xid := event.Xid.Value
	e, _ := findEntry(xids[:], xid)
	switch {
	case isWithdrawable(event.RecoveryAction.Value):
		e = transientRecoveryEntry(event.RecoveryAction.Value) // the readings show whether it lasts
	case event.RecoveryAction.Valid:
		e = recoveryEntry(event.RecoveryAction.Value)
	case event.Fatal.Value:
		e.severity = critical
		e.action = resetGPU
		e.summary += " (fatal)"
		e.hint = "Check the link's far end too."
	case event.Fatal.Valid && e.severity != critical:
		e.severity = info
		e.action = none
		e.summary += " (not fatal)"
		e.hint = ""
	case event.ResetRequired && e.severity != critical:
		e.action = resetGPU
		e.hint = "Restart the job that it hit."
	case (xid == 61 || xid == 109) && count >= repeated:
		e.severity = warning
		e.action = resetGPU
		e.hint = "It keeps coming."
	}
	e = overrides.apply(XidCode(xid), e)
	e.summary = fmt.Sprintf("Xid %d: %s", xid, e.summary)
	return e
}

// transientRecoveryEntry is for a request that may yet be withdrawn. Blackwell asks to drain P2P while it changes links.
func transientRecoveryEntry(action int) entry {
	return entry{warning, unknown, watch, "", recoveryEntry(action).summary, "It is a fault only if it lasts."}
}

func diagnoseSXid(event api.Event) entry {
	e, known := findEntry(sxids[:], event.SXid.Value)
	if !known {
		e.summary = "an NVSwitch had " + e.summary
	}
	switch {
	case event.Fatal.Value && e.severity != critical:
		e.severity = critical
		e.fault = hardware
		e.action = resetGPU
		e.summary += " (fatal)"
		e.hint = "Reset all GPUs and switches together, or reboot. " + hintSwitch
	case event.Fatal == api.Some(false) && e.severity == critical:
		e.severity = warning
		e.action = watch
		e.summary = "an NVSwitch had an error (not fatal)"
		e.hint = ""
	case event.Fatal == api.Some(false) && (!known || e.severity == warning && e.action == watch):
		e.severity = info
		e.action = none
		e.summary += " (not fatal)"
		e.hint = ""
	}
	e.summary = fmt.Sprintf("SXid %d: %s", event.SXid.Value, e.summary)
	return e
}
