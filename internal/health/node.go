package health

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
)

// checkNode looks at the driver's software. Its faults give one finding, however many cards meet them.
func (e *evaluator) checkNode() {
	// A process that started before an upgrade works on, so only a new one can say that all is well.
	driverWorks := e.Problem == nil && e.DriverChecked && (e.DriverProblem == nil || hasCode(e.DriverProblem, api.ReasonNoCUDA, api.ReasonNoGPU))

	mismatch := e.messageOf(e.cards, api.ReasonVersionMismatch)
	if mismatch != "" || driverWorks || e.Problem == nil && hasCode(e.DriverProblem, api.ReasonFabricNotReady, api.ReasonStarting) {
		if mismatch == "" && e.stands(codeVersionMismatch, api.Card{}) {
			e.end(codeClientMismatch, api.Card{}) // the programs in the log met this same fault
		}
		e.observe(observation{code: codeVersionMismatch, holds: mismatch != "", time: e.Time, evidence: mismatch})
	}

	waiting, failed := e.fabric(e.cards)
	refusal := e.messageOf(e.cards, api.ReasonFabricNotReady)
	waiting = cmp.Or(refusal, waiting)
	switch {
	case failed != "", waiting != "" && !e.isSettling():
		// The driver registers with the fabric again whenever it starts a GPU, so the state alone must last.
		e.observe(observation{code: codeFabricNotReady, holds: true, mustLast: failed == "" && refusal == "", time: e.Time, evidence: cmp.Or(failed, waiting)})
	case waiting == "" && e.Problem == nil && e.DriverChecked && !hasCode(e.DriverProblem, api.ReasonStarting) && slices.ContainsFunc(e.cards, e.isFresh):
		e.observe(observation{code: codeFabricNotReady, time: e.Time})
	}
}

// messageOf returns the message of a problem of this kind, whoever met it.
func (s *Snapshot) messageOf(cards []card, reason api.Reason) string {
	problems := []*api.Problem{s.Problem, s.DriverProblem}
	for _, c := range cards {
		problems = append(problems, c.Problem)
	}
	for _, p := range problems {
		if hasCode(p, reason) {
			return cmp.Or(p.Message, string(reason))
		}
	}
	return ""
}

// DoubtsDriver reports whether a finding stands that a new process's start of the driver would confirm or clear.
func DoubtsDriver(findings []api.Finding) bool {
	return slices.ContainsFunc(findings, func(f api.Finding) bool {
		return f.Cleared == nil && (f.Code == codeVersionMismatch || f.Code == codeFabricNotReady || f.Code == codeClientMismatch)
	})
}
