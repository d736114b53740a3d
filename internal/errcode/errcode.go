// Package errcode makes and classifies errors that carry an [api.Reason].
package errcode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
)

// Usagef returns an error in flags or settings.
func Usagef(format string, args ...any) error {
	return &api.Problem{Code: api.ReasonUsage, Message: fmt.Sprintf(format, args...)}
}

// Of returns the code of the [api.Problem] in err, or "" if there is none. A nil
// *api.Problem counts as none.
func Of(err error) api.Reason {
	if problem, _ := errors.AsType[*api.Problem](err); problem != nil {
		return problem.Code
	}
	return ""
}

// IsHang reports whether a reason is that a call never returned.
func IsHang(reason api.Reason) bool {
	return reason == api.ReasonGPUHung || reason == api.ReasonDriverHung
}

// IsDeferred reports whether a test gave way or never began, and so says nothing of the card.
func IsDeferred(reason api.Reason) bool {
	return reason == api.ReasonBusy || reason == api.ReasonInterrupted || reason == api.ReasonPaused
}

// Outcome gives the verdict that a problem calls for.
func Outcome(p *api.Problem) api.Outcome {
	o := api.Outcome{Verdict: api.Unknown, Reason: p.Code, Detail: p.Message}
	switch p.Code {
	case api.ReasonWrongResult, api.ReasonUncorrectableECC, api.ReasonGPULost, api.ReasonGPUHung, api.ReasonResetRequired,
		api.ReasonPowerCables, api.ReasonVersionMismatch, api.ReasonFabricNotReady, api.ReasonMissingGPUs:
		o.Verdict = api.Unhealthy
	case api.ReasonSlow, api.ReasonBelowBaseline:
		o.Verdict = api.Degraded
	}
	return o
}

// IsNodeWide reports whether a reason is about the node's software, whichever GPU met it.
func IsNodeWide(reason api.Reason) bool {
	return slices.Contains([]api.Reason{
		api.ReasonVersionMismatch, api.ReasonFabricNotReady, api.ReasonStarting, api.ReasonNoCUDA, api.ReasonNoDriver,
	}, reason)
}
