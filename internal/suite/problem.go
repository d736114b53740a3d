package suite

import (
	"errors"
	"fmt"

	"github.com/gpud/gpud/api"
)

// Usagef returns an error in flags or settings.
func Usagef(format string, args ...any) error {
	return &api.Problem{Code: api.ReasonUsage, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the [api.Problem] in err, or "" if there is none. A nil
// *api.Problem counts as none.
func CodeOf(err error) api.Reason {
	if problem, _ := errors.AsType[*api.Problem](err); problem != nil {
		return problem.Code
	}
	return ""
}

// IsHang reports whether a reason is that a call never returned.
func IsHang(reason api.Reason) bool {
	return reason == api.ReasonGPUHung || reason == api.ReasonDriverHung
}

// DriverHung is what a card's hang becomes once all the node's cards have hung.
func DriverHung(hang string) *api.Problem {
	return &api.Problem{Code: api.ReasonDriverHung, Message: "no GPU answers, so the driver may be at fault: " + hang}
}
