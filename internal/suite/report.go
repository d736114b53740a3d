// Package suite builds reports and the results of checks, and names their measurements.
// It calls no driver.
package suite

import (
	"slices"

	"github.com/gpud/gpud/api"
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

// CheckNamed returns a GPU's result of a check, or the zero Check if that did not run.
func CheckNamed(g api.GPUReport, name string) api.Check {
	if i := slices.IndexFunc(g.Checks, func(c api.Check) bool { return c.Name == name }); i >= 0 {
		return g.Checks[i]
	}
	return api.Check{}
}

// HasSpeeds reports whether any of the [Speeds] was measured on a GPU.
func HasSpeeds(g api.GPUReport) bool {
	return slices.ContainsFunc(Speeds, func(s Speed) bool { return CheckNamed(g, s.Check).Measurements[s.Key] > 0 })
}

// IsCorrect reports whether a check ran to its end with no wrong result. It may have been slow.
func IsCorrect(status api.Status) bool {
	return status == api.Pass || status == api.Warn
}
