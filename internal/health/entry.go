package health

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// Short names keep each row of the catalogue on one line.
const (
	info     = api.SeverityInfo
	warning  = api.SeverityWarning
	critical = api.SeverityCritical

	hardware    = api.FaultHardware
	driver      = api.FaultDriver
	application = api.FaultApplication
	unknown     = api.FaultUnknown

	none       = api.ActionNone
	watch      = api.ActionWatch
	restartJob = api.ActionRestartJob
	resetGPU   = api.ActionResetGPU
	reboot     = api.ActionReboot
	inspect    = api.ActionInspect
	replace    = api.ActionReplace
)

// An entry is a row of the catalogue.
type entry struct {
	severity api.Severity
	fault    api.Fault
	action   api.Action
	// again is the action for a fault that came back after a remedy. If empty, it is the next stronger one.
	again   api.Action
	summary string
	// hint adds to the advice that goes with the action.
	hint string
}

func (e entry) diagnosis(code string) api.Diagnosis {
	clearsOn := []api.Remedy{api.RemedyReset, api.RemedyReboot, api.RemedyAck}
	if e.severity == critical && e.fault == hardware && stronger(e.action, resetGPU) {
		clearsOn = clearsOn[1:]
	}
	advice := e.advice()
	if strings.HasPrefix(code, sxidPrefix) {
		advice = e.switchAdvice()
	}
	return api.Diagnosis{
		Code: code, Severity: e.severity, Fault: e.fault, Action: e.action, Summary: e.summary,
		Advice: strings.TrimSpace(advice + " " + e.hint), ClearsOn: clearsOn,
	}
}

func (e entry) advice() string {
	switch {
	case e.action == none:
		return "Nothing needs doing."
	case e.action == watch:
		return "Keep the GPU in service, and watch for more."
	case e.action == restartJob:
		return "Restart the job."
	case e.action == resetGPU && e.severity == critical:
		return "Drain the GPU and reset it."
	case e.action == resetGPU:
		return "Reset the GPU when it is next idle."
	case e.action == reboot:
		return "Drain the node and reboot it."
	case e.action == replace:
		return "Drain the GPU and have the card replaced. In a cloud, give the node back."
	case e.severity == critical:
		return "Drain the GPU and have it inspected."
	}
	return ""
}

func (e entry) switchAdvice() string {
	switch {
	case e.action == watch:
		return "Keep the node in service, and watch for more."
	case e.action == resetGPU:
		return "Drain the node."
	case e.severity == critical && e.action != reboot:
		return "Drain the node and have the switch inspected."
	}
	return e.advice()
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

func stronger(a, b api.Action) bool {
	order := []api.Action{none, watch, restartJob, resetGPU, reboot, inspect, replace}
	return slices.Index(order, a) > slices.Index(order, b)
}

// escalated is the entry for a critical fault that came back after so many remedies.
func (e entry) escalated(recurrences int) entry {
	if recurrences == 0 || e.severity != critical && e.again == "" {
		return e
	}
	for range recurrences {
		switch {
		case stronger(e.again, e.action):
			e.action = e.again
		case e.action == restartJob:
			e.action = resetGPU
		case e.action == resetGPU:
			e.action = reboot
		case e.action == reboot:
			e.action = inspect
		}
	}
	e.hint = "It was cleared before, and came back."
	return e
}
