package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// A figure is one cell of the speed sheet. Its value is 0 if it was not measured, and its limit if it has none.
type figure struct {
	value, limit float64
	isOdd        bool
}

// A column is left out if no GPU has a figure for it.
type column struct {
	heading string
	// unit takes a prefix, such as G, if hasPrefix is set.
	unit      string
	hasPrefix bool
	of        func(api.GPUReport) figure
}

// SpeedSheet shows several GPUs' speeds side by side. A burn, if there was one, gives the clock, power and temperature.
func SpeedSheet(w io.Writer, selftest, burn *api.Report) error {
	gpus := slices.Clone(selftest.GPUs)
	for _, burnt := range cmp.Or(burn, &api.Report{}).GPUs {
		if i := slices.IndexFunc(gpus, func(g api.GPUReport) bool { return g.UUID == burnt.UUID }); i >= 0 && len(burnt.Checks) > 0 {
			gpus[i].Checks = slices.Concat(gpus[i].Checks, burnt.Checks)
			gpus[i].Load = burnt.Load
		}
	}
	p := newPage(w)
	if len(gpus) > 1 {
		p.speedSheet(gpus)
	}
	return p.flush()
}

// speedSheet writes nothing if no speed or clock was measured.
func (p *page) speedSheet(gpus []api.GPUReport) {
	if !slices.ContainsFunc(gpus, func(g api.GPUReport) bool { return g.Load.SMClockMHz > 0 || suite.HasSpeeds(g) }) {
		return
	}
	rows := [][]string{{"GPU"}, {""}}
	for _, g := range gpus {
		rows = append(rows, []string{place(g.Identity)})
	}
	hasOdd := false
	for _, c := range sheetColumns(gpus) {
		figures := make([]figure, len(gpus))
		most := 0.0
		for i, g := range gpus {
			figures[i] = c.of(g)
			most = max(most, figures[i].value)
			hasOdd = hasOdd || figures[i].isOdd
		}
		if most == 0 {
			continue
		}
		for i, cell := range p.cells(c, figures, most) {
			rows[i] = append(rows[i], cell)
		}
	}
	p.table(rows)
	legend := "Shares are of the card's own limits; power's is of its default limit."
	if hasOdd {
		legend += " * stands out."
	}
	p.line("%s\n", p.faint(legend))
}

// cells gives a column from its heading down. One prefix serves for all its figures.
func (p *page) cells(c column, figures []figure, most float64) []string {
	scale, prefix, decimals := 1.0, "", 0
	if c.hasPrefix {
		scale, prefix = format.Prefix(most, c.unit)
		if most < 100*scale {
			decimals = 1
		}
	}
	width := len(fmt.Sprintf("%.*f", decimals, most/scale))
	cells := []string{c.heading, p.faint(prefix + c.unit)}
	for _, f := range figures {
		cell := fmt.Sprintf("%*.*f", width, decimals, f.value/scale)
		switch {
		case f.value == 0:
			cell = fmt.Sprintf("%*s", width, "-")
		case f.limit > 0:
			cell += fmt.Sprintf(" %3.0f%%", 100*f.value/f.limit)
		}
		if f.isOdd {
			cell = paint(p, api.Warn, cell+"*")
		}
		cells = append(cells, cell)
	}
	return cells
}

func sheetColumns(gpus []api.GPUReport) []column {
	// Cards before Ampere have no bfloat16.
	tensorType, tensorKey := "BF16", suite.BFloat16Rate
	if slices.ContainsFunc(gpus, func(g api.GPUReport) bool {
		return slices.ContainsFunc(g.Checks, func(c api.Check) bool {
			return c.Measurements[suite.TensorRate] > 0 && c.Measurements[suite.BFloat16Rate] == 0
		})
	}) {
		tensorType, tensorKey = "FP16", suite.TensorRate
	}
	power := column{"POWER CAP", "W", false, powerLimit}
	if slices.ContainsFunc(gpus, func(g api.GPUReport) bool { return g.Load.PowerWatts > 0 }) {
		power = column{"POWER", "W", false, powerDrawn}
	}
	return []column{
		{"TENSOR " + tensorType, format.FLOPSUnit, true, slowest("tensor", "", tensorKey)},
		{"BURN " + tensorType, format.FLOPSUnit, true, slowest("burn", "", tensorKey)},
		{"FLOAT32", format.FLOPSUnit, true, slowest("sm", suite.Float32Limit, suite.Float32Rate)},
		{"MEMORY", format.RateUnit, true, slowest("memory", suite.PinRate, suite.WriteRate, suite.VerifyRate)},
		{"PCIE", format.RateUnit, true, slowest("pcie", suite.LinkRate, suite.ToGPURate, suite.ToHostRate)},
		{"PEER", format.RateUnit, true, slowestPeer},
		{"CLOCK", "MHz", false, clock},
		power,
		{"TEMP", "°C", false, temperature},
	}
}

// slowest gives the least of a check's measurements. Any of its speeds that was slow marks it, shown or not.
func slowest(check, limitKey string, keys ...string) func(api.GPUReport) figure {
	return func(g api.GPUReport) figure {
		c := suite.CheckNamed(g, check)
		f := figure{value: c.Measurements[keys[0]], limit: c.Measurements[limitKey]}
		for _, key := range keys {
			f.value = min(f.value, c.Measurements[key])
		}
		f.isOdd = slices.ContainsFunc(c.SlowMeasurements, func(key string) bool { return !isClock(key) })
		return f
	}
}

func slowestPeer(g api.GPUReport) figure {
	f := slowest("peer", "", suite.PeerRate)(g)
	if len(g.Peers) > 0 {
		f.limit = slices.MinFunc(g.Peers, func(a, b api.PeerCopy) int { return cmp.Compare(a.BytesPerSecond, b.BytesPerSecond) }).LimitBytesPerSecond
	}
	return f
}

func clock(g api.GPUReport) figure {
	isOdd := slices.ContainsFunc(g.Checks, func(c api.Check) bool { return slices.ContainsFunc(c.SlowMeasurements, isClock) })
	return figure{float64(g.Load.SMClockMHz), float64(g.Load.MaxSMClockMHz), isOdd}
}

func isClock(key string) bool {
	return key == suite.SMClock || key == suite.MeanSMClock
}

func powerLimit(g api.GPUReport) figure {
	return figure{value: g.Load.PowerLimitWatts, limit: g.Load.DefaultPowerLimitWatts}
}

func powerDrawn(g api.GPUReport) figure {
	f := powerLimit(g)
	f.value = g.Load.PowerWatts
	return f
}

func temperature(g api.GPUReport) figure {
	return figure{value: float64(g.Load.TemperatureCelsius)}
}

// unjudged says which of the tested GPUs' speeds were not judged, or returns "".
func unjudged(r api.Report) string {
	var tested, left []int
	for _, g := range r.GPUs {
		if len(g.Checks) == 0 {
			continue
		}
		tested = append(tested, g.Index)
		if !g.SpeedsJudged || !suite.HasSpeeds(g) {
			left = append(left, g.Index)
		}
	}
	switch {
	case len(left) > 0 && len(left) == len(tested):
		return "speed not judged"
	case len(left) > 0:
		return "speed not judged on gpu " + format.Ranges(slices.Compact(left))
	case r.Baseline != nil || !slices.ContainsFunc(r.GPUs, hasTensorRate):
		return ""
	case len(tested) == 1: // a tensor rate has no limit of the card's own
		return "tensor rate not judged without a baseline"
	default:
		return "tensor rates judged only against each other"
	}
}

func hasTensorRate(g api.GPUReport) bool {
	return slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Measurements[suite.TensorRate] > 0 })
}
