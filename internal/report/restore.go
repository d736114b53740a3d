package report

import (
	"slices"

	"github.com/gpud/gpud/internal/health"
)

// restore fills in the fields that an older release did not write, and judges the report.
func (d *Data) restore() {
	if d.Status != nil {
		health.RestoreStatus(d.Status)
	}
	for _, r := range d.Tests() {
		health.RestoreRun(r)
	}
	health.RestoreFindings(d.NewFindings)
	d.Narrowed = d.Narrowed || slices.Contains(d.NotCovered, "the node's other GPUs, which --gpu left out")

	saved := d.Outcome
	d.judge()
	if saved.Verdict != "" && saved.Verdict.WorseThan(d.Verdict) {
		d.unaccounted = saved
		d.judge()
	}
}
