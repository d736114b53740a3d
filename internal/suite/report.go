// Package suite builds reports and the results of checks, and names their measurements.
// It calls no driver.
package suite

import "github.com/gpud/gpud/api"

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
