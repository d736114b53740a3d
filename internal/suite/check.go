package suite

import (
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// Passed returns a check that has passed.
func Passed(format string, args ...any) api.Check {
	return api.Check{Status: api.Pass, Detail: fmt.Sprintf(format, args...), BadSMs: []int{}}
}

// Skipped returns a check that does not apply.
func Skipped(why string) api.Check {
	return api.Check{Status: api.Skip, Detail: why, BadSMs: []int{}}
}

// Flag lowers a check to the status that a reason calls for, unless it is as bad
// already. Slowness is added to the detail; anything worse replaces it.
func Flag(c *api.Check, reason api.Reason, detail string) {
	order := []api.Status{api.Skip, api.Pass, api.Warn, api.Error, api.Fail}
	status := api.Error
	switch errcode.Outcome(&api.Problem{Code: reason}).Verdict {
	case api.Unhealthy:
		status = api.Fail
	case api.Degraded:
		status = api.Warn
	}
	if c.BadSMs == nil {
		c.BadSMs = []int{}
	}
	if slices.Index(order, status) <= slices.Index(order, c.Status) {
		return
	}
	if status == api.Warn && c.Detail != "" {
		detail += "; " + c.Detail
	}
	c.Status = status
	c.Reason = reason
	c.Detail = detail
}

// FlagSlow warns of the check's measurements that have these keys.
func FlagSlow(c *api.Check, detail string, keys ...string) {
	Flag(c, api.ReasonSlow, detail)
	for _, key := range keys {
		if !slices.Contains(c.SlowMeasurements, key) {
			c.SlowMeasurements = append(c.SlowMeasurements, key)
		}
	}
}
