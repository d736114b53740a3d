package webpage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// The plot within a chart's 300 by 140 units.
const plotLeft, plotRight, plotTop, plotBottom = 38.0, 294.0, 8.0, 120.0

// A reading above these cannot be real.
const mostWatts, mostDegrees, mostMegahertz, mostSeconds = 1e5, 1e3, 1e5, 1e9

// A chart is one reading through a burn. Line is empty if it was never read.
type chart struct {
	Title, Figure     string
	Line, Limit, Held string
	Levels, Times     []label
	Notes             []string
}

// A series takes a reading from each sample.
type series struct {
	key, unit string
	most      float64
	read      func(*api.BurnSample) api.Optional[float64]
}

func asFloat(n api.Optional[int]) api.Optional[float64] {
	return api.Optional[float64]{Value: float64(n.Value), Valid: n.Valid}
}

func charts(samples []api.BurnSample) []chart {
	samples = slices.DeleteFunc(slices.Clone(samples), func(s api.BurnSample) bool { return s.ElapsedSeconds < 0 || s.ElapsedSeconds > mostSeconds })
	if len(samples) == 0 {
		return nil
	}
	slices.SortStableFunc(samples, func(a, b api.BurnSample) int { return cmp.Compare(a.ElapsedSeconds, b.ElapsedSeconds) })
	b := burn{samples, max(samples[len(samples)-1].ElapsedSeconds, 0.001)}
	limit := series{"power_limit_watts", "W", mostWatts, func(s *api.BurnSample) api.Optional[float64] { return s.PowerLimitWatts }}
	all := []chart{
		b.draw("Power", series{"power_watts", "W", mostWatts, func(s *api.BurnSample) api.Optional[float64] { return s.PowerWatts }}, &limit),
		b.draw("Temperature", series{"temperature_celsius", "°C", mostDegrees, func(s *api.BurnSample) api.Optional[float64] { return asFloat(s.TemperatureCelsius) }}, nil),
		b.draw("SM clock", series{"sm_clock_mhz", "MHz", mostMegahertz, func(s *api.BurnSample) api.Optional[float64] { return asFloat(s.SMClockMHz) }}, nil),
	}
	b.markSlowdowns(&all[2])
	return all
}

type burn struct {
	samples []api.BurnSample
	seconds float64
}

func (b burn) x(seconds float64) float64 {
	return tenth(plotLeft + (plotRight-plotLeft)*seconds/b.seconds)
}

func (b burn) draw(title string, s series, limit *series) chart {
	c := chart{Title: title}
	values, gap := b.values(s)
	if len(values) == 0 {
		c.Notes = []string{"No reading: " + gap + "."}
		return c
	}
	if gap != "" {
		c.Notes = append(c.Notes, fmt.Sprintf("Gaps in %d of %d samples: %s.", len(b.samples)-len(values), len(b.samples), gap))
	}
	low, high := slices.Min(values), slices.Max(values)
	c.Figure = fmt.Sprintf("%.0f–%.0f %s", low, high, s.unit)
	if math.Round(low) == math.Round(high) {
		c.Figure = fmt.Sprintf("%.0f %s", high, s.unit)
	}
	if limit != nil {
		if limits, why := b.values(*limit); len(limits) > 0 {
			high = max(high, slices.Max(limits))
			c.Notes = append(c.Notes, fmt.Sprintf("Dashed: the limit, %.0f %s.", limits[len(limits)-1], limit.unit))
		} else {
			c.Notes = append(c.Notes, "No limit is drawn: "+why+".")
		}
	}

	step := roundStep(max(high, 4) / 4)
	top := step * (math.Floor(high/step) + 1)
	y := func(value float64) float64 { return tenth(plotBottom - (plotBottom-plotTop)*value/top) }
	for level := 0.0; level <= top; level += step {
		c.Levels = append(c.Levels, label{plotLeft - 6, y(level), fmt.Sprint(level)})
	}
	c.Line = b.path(s, y)
	if limit != nil {
		c.Limit = b.path(*limit, y)
	}
	c.Times = b.times()
	return c
}

// values returns the readings that there are, and why the first that is missing is.
func (b burn) values(s series) (values []float64, gap string) {
	for i := range b.samples {
		switch v := s.read(&b.samples[i]); {
		case s.isReal(v):
			values = append(values, v.Value)
		case v.Valid:
			gap = cmp.Or(gap, "the value is "+outOfRange)
		default:
			gap = cmp.Or(gap, whyMissing(b.samples[i].Unavailable[s.key]))
		}
	}
	return values, gap
}

func (s series) isReal(v api.Optional[float64]) bool {
	return v.Valid && v.Value >= 0 && v.Value <= s.most
}

// path lifts the pen at each gap. A reading between two gaps is a dot.
func (b burn) path(s series, y func(float64) float64) string {
	var path strings.Builder
	isDown := false
	for i := range b.samples {
		v := s.read(&b.samples[i])
		format := "M%g %gh0"
		if isDown {
			format = "L%g %g"
		}
		isDown = s.isReal(v)
		if isDown {
			fmt.Fprintf(&path, format, b.x(b.samples[i].ElapsedSeconds), y(v.Value))
		}
	}
	return path.String()
}

func (b burn) times() (labels []label) {
	unit, name := 1.0, "s"
	if b.seconds > 3*3600 {
		unit, name = 3600, "h"
	} else if b.seconds > 180 {
		unit, name = 60, "min"
	}
	step := roundStep(b.seconds / unit / 4.5)
	for i := 0.0; i*step*unit <= b.seconds; i++ {
		labels = append(labels, label{b.x(i * step * unit), plotBottom + 15, fmt.Sprintf("%.6g %s", i*step, name)})
	}
	return labels
}

// markSlowdowns shades the times in which heat or the power supply held the clocks down.
func (b burn) markSlowdowns(c *chart) {
	var path strings.Builder
	var reasons []string
	from := 0.0
	wasHeld := false
	for i, s := range b.samples {
		isHeld := false
		for _, reason := range nvml.Slowdowns() {
			if slices.Contains(s.Throttling.Value, reason) {
				isHeld = true
				reasons = append(reasons, strings.ReplaceAll(reason, "_", " "))
			}
		}
		if i > 0 && !wasHeld {
			from = b.samples[i-1].ElapsedSeconds
		}
		wasHeld = isHeld
		if isHeld {
			fmt.Fprintf(&path, "M%g %gH%gV%gH%[1]gz", b.x(from), plotTop, b.x(s.ElapsedSeconds), plotBottom)
			from = s.ElapsedSeconds
		}
	}
	slices.Sort(reasons)
	if len(reasons) > 0 && c.Line != "" {
		c.Held = path.String()
		c.Notes = append(c.Notes, "Shaded: held back by "+strings.Join(slices.Compact(reasons), " and ")+".")
	}
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that is no smaller than x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= x {
			return multiple * power
		}
	}
	return 10 * power
}

func tenth(x float64) float64 {
	return math.Round(10*x) / 10
}
