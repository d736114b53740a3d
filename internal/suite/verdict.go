package suite

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/version"
)

// OutcomeOf gives the verdict that a problem calls for.
func OutcomeOf(p *api.Problem) api.Outcome {
	o := api.Outcome{Verdict: api.Unknown, Reason: p.Code, Detail: p.Message}
	switch p.Code {
	case api.ReasonWrongResult, api.ReasonUncorrectableECC, api.ReasonGPULost, api.ReasonGPUHung, api.ReasonResetRequired,
		api.ReasonPowerCables, api.ReasonVersionMismatch, api.ReasonFabricNotReady, api.ReasonMissingGPUs:
		o.Verdict = api.Unhealthy
	case api.ReasonSlow:
		o.Verdict = api.Degraded
	}
	return o
}

// IsNodes reports whether a reason is about the node's software, whichever GPU met it.
func IsNodes(reason api.Reason) bool {
	return slices.Contains([]api.Reason{
		api.ReasonVersionMismatch, api.ReasonFabricNotReady, api.ReasonStarting, api.ReasonNoCUDA, api.ReasonNoDriver,
	}, reason)
}

// Worst returns the first of the worst outcomes.
func Worst(first api.Outcome, rest ...api.Outcome) api.Outcome {
	for _, o := range rest {
		if first.Verdict == "" || o.Verdict != "" && o.Verdict.WorseThan(first.Verdict) {
			first = o
		}
	}
	return first
}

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
	switch OutcomeOf(&api.Problem{Code: reason}).Verdict {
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
	c.Status, c.Reason, c.Detail = status, reason, detail
}

// NewReport starts a report.
func NewReport(p Plan) api.Report {
	host, _ := os.Hostname()
	return api.Report{
		Schema: 1, Version: version.String(), Host: host, Time: time.Now(),
		Level: p.Level, Seed: p.Seed, Injected: p.InjectInto != "", GPUs: []api.GPUReport{},
	}
}

// NewGPUReport starts a GPU's part of a report, from as much as is known of it.
func NewGPUReport(g api.GPU) api.GPUReport {
	r := api.GPUReport{
		Identity: g.Identity, Checks: []api.Check{}, SMs: []int{}, NotCovered: []string{}, Unavailable: map[string]api.Absence{},
	}
	for _, key := range []string{"uuid", "name", "pci", "serial", "vbios", "driver_version"} {
		if why, ok := g.Unavailable[key]; ok {
			r.Unavailable[key] = why
		}
	}
	return r
}

// Judge lowers a GPU's verdict to what its checks call for. A pass must be earned:
// with none, the verdict is unknown at best.
func Judge(g *api.GPUReport) {
	passed := false
	for _, c := range g.Checks {
		passed = passed || c.Status == api.Pass || c.Status == api.Warn
		if c.Reason != "" {
			g.Outcome = Worst(g.Outcome, OutcomeOf(&api.Problem{Code: c.Reason, Message: c.Name + ": " + c.Detail}))
		}
	}
	floor := api.Outcome{Verdict: api.Healthy}
	if !passed {
		floor = api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNothingTested, Detail: "no chosen check applies to this GPU. Choose others."}
	}
	g.Outcome = Worst(g.Outcome, floor)
}

// Finish judges every GPU, and gives the node the worst of their verdicts and its own.
func Finish(r *api.Report) {
	for i := range r.GPUs {
		g := &r.GPUs[i]
		Judge(g)
		if IsNodes(g.Reason) {
			// The fault is the driver's. It says nothing of the card, which was not tested.
			r.Outcome = Worst(r.Outcome, OutcomeOf(&api.Problem{Code: g.Reason, Message: g.Detail}))
			g.Verdict = api.Unknown
		}
	}
	for _, g := range r.GPUs {
		o := g.Outcome
		if o.Detail != "" {
			o.Detail = Label(g.Identity) + ": " + o.Detail
		}
		r.Outcome = Worst(r.Outcome, o)
	}
	r.DurationSeconds = time.Since(r.Time).Seconds()
	r.Time = r.Time.UTC().Truncate(time.Millisecond)
}

// Label is how messages name a GPU or a MIG instance.
func Label(id api.Identity) string {
	if id.ParentUUID != "" {
		return fmt.Sprintf("gpu %d %.12s", id.Index, id.UUID)
	}
	return fmt.Sprintf("gpu %d", id.Index)
}

// IsHang reports whether a reason is that a call never returned.
func IsHang(reason api.Reason) bool {
	return reason == api.ReasonGPUHung || reason == api.ReasonDriverHung
}

// DriverHung is what a card's hang becomes once all the node's cards have hung.
func DriverHung(hang string) *api.Problem {
	return &api.Problem{Code: api.ReasonDriverHung, Message: "no GPU answers, so the driver may be at fault: " + hang}
}
