package webpage

import (
	"fmt"
	"math"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/render/sheet"
	"github.com/gpud/gpud/internal/suite"
)

// A heatMap is the copies between GPUs, each shaded by its speed.
type heatMap struct {
	To   []int
	Rows []heatRow
	// Fastest is the speed that has the deepest shade.
	Fastest, BusRate string
}

type heatRow struct {
	From  int
	Cells []*heatCell // nil where nothing was copied
}

type heatCell struct {
	Rate, Way, Fault, Title string
	Status                  api.Status
	// Shade runs from 0 to deepestShade.
	Shade int
}

const deepestShade = 8

// heatMapOf returns nil if the report has no copies.
func heatMapOf(r *api.Report) *heatMap {
	if r == nil {
		return nil
	}
	matrix := sheet.MatrixOf(r.GPUs)
	if len(matrix.From) == 0 {
		return nil
	}
	m := &heatMap{To: matrix.To}
	fastest := 0.0
	for _, g := range r.GPUs {
		for _, p := range g.Peers {
			if sheet.IsPlausible(p.BytesPerSecond) {
				fastest = max(fastest, p.BytesPerSecond)
			}
		}
		for _, c := range g.Checks {
			if rate := c.Measurements[suite.BusRate]; sheet.IsPlausible(rate) {
				m.BusRate = format.Rate(rate)
			}
		}
	}
	m.Fastest = format.Rate(fastest)
	for _, from := range matrix.From {
		row := heatRow{From: from, Cells: make([]*heatCell, len(matrix.To))}
		for i, to := range matrix.To {
			if p, ok := matrix.At(from, to); ok {
				row.Cells[i] = heatCellOf(from, p, fastest)
			}
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

func heatCellOf(from int, p api.PeerCopy, fastest float64) *heatCell {
	c := &heatCell{Rate: "–", Way: sheet.WayOf(p), Fault: sheet.FaultOf(p), Status: p.Status, Title: fmt.Sprintf("gpu %d to gpu %d", from, p.To)}
	if !sheet.IsPlausible(p.BytesPerSecond) {
		return c
	}
	c.Rate = format.Gigabytes(p.BytesPerSecond)
	c.Shade = int(math.Round(deepestShade * p.BytesPerSecond / fastest))
	if sheet.IsPlausible(p.LimitBytesPerSecond) {
		c.Title += fmt.Sprintf(": %.0f%% of the %s that its route carries", 100*p.BytesPerSecond/p.LimitBytesPerSecond, format.Rate(p.LimitBytesPerSecond))
	}
	return c
}
