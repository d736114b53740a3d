package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/workload/bench"
)

// Bench shows the speed sheet and each GPU's rows, and then whatever kept any from being measured.
func Bench(w io.Writer, r bench.Report) error {
	p := newPage(w)
	p.speedSheet(r.Report.GPUs)
	for _, g := range r.GPUs {
		p.paragraph("", fmt.Sprintf("%s, %s, driver %s", format.Label(g.Identity), format.Reading(g.Name, "%s"), format.Reading(g.DriverVersion, "%s")))
		rows := [][]string{{"KERNEL", "TYPE", "SHAPE", "      TIME", "  GB/S", "OF PIN RATE"}}
		for _, row := range g.Rows {
			row.PinFraction.Value *= 100
			rows = append(rows, []string{
				row.Kernel, row.Type, strings.ReplaceAll(strings.Trim(fmt.Sprint(row.Shape), "[]"), " ", " × "),
				fmt.Sprintf("%7.1f µs", row.Seconds*1e6), fmt.Sprintf("%6.0f", row.BytesPerSecond/1e9), format.Reading(row.PinFraction, "%10.0f%%"),
			})
		}
		if len(g.Rows) > 0 {
			p.table(rows)
		}
		if g.Verdict != api.Healthy && !errcode.IsNodeWide(g.Reason) {
			p.verdict(g.Verdict, g.Detail)
		}
		p.line("")
	}
	p.standingFindings(r.Report)
	p.notes(r.Notes)
	if r.Verdict == api.Healthy {
		p.line("Median of warm calls, by the GPU's clock. Every kernel's result was verified.")
	} else if isNodeVerdict(r.Report) {
		p.verdict(r.Verdict, r.Detail)
	}
	return p.flush()
}
