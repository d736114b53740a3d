// Package sheet lays out the speed sheet and the matrix of copies between GPUs, for the terminal and the report's page alike.
// It judges nothing: a cell is marked where a check or a finding has warned of it.
package sheet

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// A Sheet has the columns in which any GPU has a figure.
type Sheet struct {
	Columns []Column
}

// A Column has a cell for each GPU.
type Column struct {
	Heading, Unit string
	Cells         []Cell
}

// A Cell has "-" for a value that was not measured, and no Share if its limit is unknown.
type Cell struct {
	Value, Share string
	IsFlagged    bool
}

// Of returns nil if no speed or clock was measured.
func Of(gpus []api.GPUReport) *Sheet {
	if !slices.ContainsFunc(gpus, func(g api.GPUReport) bool { return g.Load.SMClockMHz > 0 || suite.HasSpeeds(g) }) {
		return nil
	}
	s := &Sheet{}
	for _, q := range quantities(gpus) {
		figures := make([]figure, len(gpus))
		most := 0.0
		for i, g := range gpus {
			figures[i] = q.of(g)
			if !IsPlausible(figures[i].value) {
				figures[i].value = 0
			}
			most = max(most, figures[i].value)
		}
		if most > 0 {
			s.Columns = append(s.Columns, q.column(figures, most))
		}
	}
	return s
}

// column gives all its figures the prefix of the largest.
func (q quantity) column(figures []figure, most float64) Column {
	scale, prefix, decimals := 1.0, "", 0
	if q.hasPrefix {
		scale, prefix = format.Prefix(most, q.unit)
		decimals = format.Decimals(most / scale)
	}
	c := Column{Heading: q.heading, Unit: prefix + q.unit}
	for _, f := range figures {
		cell := Cell{Value: "-", IsFlagged: f.isFlagged}
		if f.value > 0 {
			cell.Value = fmt.Sprintf("%.*f", decimals, f.value/scale)
		}
		if percent := Percent(f.value, f.limit); percent.Valid {
			cell.Share = fmt.Sprint(percent.Value, "%")
		}
		c.Cells = append(c.Cells, cell)
	}
	return c
}

// Legend explains the shares, and the mark if there is one.
func (s *Sheet) Legend() string {
	const shares = "Percentages are of each card's own limits, and for power of its default limit."
	for _, c := range s.Columns {
		if slices.ContainsFunc(c.Cells, func(cell Cell) bool { return cell.IsFlagged }) {
			return shares + " * stands out."
		}
	}
	return shares
}

// IsPlausible is false of a figure that no GPU gives, as a saved report may hold.
func IsPlausible(value float64) bool {
	return value >= 1 && value <= 1e18
}

// Percent gives a figure as a share of its limit, if both make sense.
func Percent(value, limit float64) api.Optional[int] {
	if !IsPlausible(value) || !IsPlausible(limit) || value > 10*limit {
		return api.Optional[int]{}
	}
	return api.Some(int(math.Round(100 * value / limit)))
}
