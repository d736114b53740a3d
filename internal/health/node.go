package health

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
)

// judgeNode looks at the driver's software. Its faults give one finding, however many cards meet them.
func (j *judge) judgeNode() {
	// A process that started before an upgrade works on, so only a new one can say that all is well.
	isSound := j.Problem == nil && j.FreshTried && (j.FreshProblem == nil || is(j.FreshProblem, api.ReasonNoCUDA, api.ReasonNoGPU))

	mismatch := j.messageOf(j.cards, api.ReasonVersionMismatch)
	if mismatch != "" || isSound || j.Problem == nil && is(j.FreshProblem, api.ReasonFabricNotReady, api.ReasonStarting) {
		if mismatch == "" && j.stands(codeVersionMismatch, api.Card{}) {
			j.end(codeClientMismatch, api.Card{}) // the programs in the log met this same fault
		}
		j.observe(observation{code: codeVersionMismatch, holds: mismatch != "", time: j.Time, evidence: mismatch})
	}

	waiting, failed := j.fabric(j.cards)
	waiting = cmp.Or(j.messageOf(j.cards, api.ReasonFabricNotReady), waiting)
	switch {
	case failed != "", waiting != "" && !j.isSettling():
		j.observe(observation{code: codeFabricNotReady, holds: true, time: j.Time, evidence: cmp.Or(failed, waiting)})
	case waiting == "" && j.Problem == nil && j.FreshTried && !is(j.FreshProblem, api.ReasonStarting) && slices.ContainsFunc(j.cards, j.isFresh):
		j.observe(observation{code: codeFabricNotReady, time: j.Time})
	}
}

// messageOf returns the message of a problem of this kind, whoever met it.
func (l *Look) messageOf(cards []card, reason api.Reason) string {
	problems := []*api.Problem{l.Problem, l.FreshProblem}
	for _, c := range cards {
		problems = append(problems, c.Problem)
	}
	for _, p := range problems {
		if is(p, reason) {
			return cmp.Or(p.Message, string(reason))
		}
	}
	return ""
}
