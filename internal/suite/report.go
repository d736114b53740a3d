// Package suite builds reports and the results of checks, and names their measurements.
// It calls no driver.
package suite

import (
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
)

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

// judge lowers a GPU's verdict to what its checks call for. A pass must be earned:
// with none, the verdict is unknown at best.
func judge(g *api.GPUReport) {
	passed := false
	for _, c := range g.Checks {
		passed = passed || c.Status == api.Pass || c.Status == api.Warn
		if c.Reason != "" {
			g.Outcome = Worst(g.Outcome, errcode.Outcome(&api.Problem{Code: c.Reason, Message: c.Name + ": " + c.Detail}))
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
		judge(g)
		if errcode.IsNodeWide(g.Reason) {
			// The fault is the driver's. It says nothing of the card, which was not tested.
			r.Outcome = Worst(r.Outcome, errcode.Outcome(&api.Problem{Code: g.Reason, Message: g.Detail}))
			g.Verdict = api.Unknown
		}
	}
	for _, g := range r.GPUs {
		o := g.Outcome
		if o.Detail != "" {
			o.Detail = format.Label(g.Identity) + ": " + o.Detail
		}
		r.Outcome = Worst(r.Outcome, o)
	}
	r.DurationSeconds = time.Since(r.Time).Seconds()
	r.Time = r.Time.UTC().Truncate(time.Millisecond)
}
