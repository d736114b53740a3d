package burn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/suite"
)

// A course sums up a burn of any length in bounded memory.
type course struct {
	launches int
	seconds  float64

	flops, watts, megahertz mean
	limit                   api.Optional[float64]
	hottest                 api.Optional[int]
	// slowed counts the samples in which heat or the power supply held the clocks down.
	slowed map[string]int

	samples int
	thinned []api.BurnSample
	// Only every 2^halvings-th sample is kept.
	halvings int
}

type mean struct {
	sum float64
	n   int
}

func (m *mean) add(value float64, valid bool) {
	if valid {
		m.sum, m.n = m.sum+value, m.n+1
	}
}

func (m mean) value() float64 { return m.sum / float64(m.n) }

func (c *course) add(s api.BurnSample) {
	c.flops.add(s.TensorFLOPS.Value, s.TensorFLOPS.Valid)
	c.watts.add(s.PowerWatts.Value, s.PowerWatts.Valid)
	c.megahertz.add(float64(s.SMClockMHz.Value), s.SMClockMHz.Valid)
	if s.PowerLimitWatts.Valid {
		c.limit = s.PowerLimitWatts
	}
	if t := s.TemperatureCelsius; t.Valid && (!c.hottest.Valid || t.Value > c.hottest.Value) {
		c.hottest = t
	}
	for _, reason := range s.Throttling.Value {
		if c.slowed == nil {
			c.slowed = map[string]int{}
		}
		c.slowed[reason]++
	}

	const mostKept = 400
	if c.samples%(1<<c.halvings) == 0 {
		c.thinned = append(c.thinned, s)
	}
	if c.samples++; len(c.thinned) == mostKept {
		for i := range mostKept / 2 {
			c.thinned[i] = c.thinned[2*i]
		}
		c.thinned, c.halvings = c.thinned[:mostKept/2], c.halvings+1
	}
}

func (c *course) summarise(result api.Check, judgeSpeed bool) api.Check {
	m := map[string]float64{"launches": float64(c.launches)}
	parts := []string{fmt.Sprintf("%.0f s, all verified", c.seconds)}
	if c.flops.n > 0 {
		m[suite.TensorRate] = c.flops.value()
		parts = append(parts, fmt.Sprintf("%.0f TFLOP/s", c.flops.value()/1e12))
	}
	if c.watts.n > 0 {
		m["mean_power_watts"] = c.watts.value()
		parts = append(parts, fmt.Sprintf("%.0f W", c.watts.value()))
		if c.limit.Value > 0 {
			m["power_limit_watts"] = c.limit.Value
			parts[len(parts)-1] += fmt.Sprintf(" (%.0f%% of the limit)", 100*c.watts.value()/c.limit.Value)
		}
	}
	if c.megahertz.n > 0 {
		m["mean_sm_clock_mhz"] = c.megahertz.value()
		parts = append(parts, fmt.Sprintf("%.0f MHz", c.megahertz.value()))
	}
	if c.hottest.Valid {
		m["max_temperature_celsius"] = float64(c.hottest.Value)
		parts = append(parts, fmt.Sprintf("up to %d °C", c.hottest.Value))
	}

	result.Name, result.Measurements, result.DurationSeconds = checkName, m, c.seconds
	if result.Status != api.Pass {
		result.Detail += fmt.Sprintf(", after %.0f s", c.seconds)
		return result
	}
	result.Detail = strings.Join(parts, ", ")
	// A sample or two can fall on a mere change of clocks.
	held := slices.DeleteFunc(nvml.Slowdowns(), func(reason string) bool { return c.slowed[reason] < max(3, c.samples/10) })
	if judgeSpeed && len(held) > 0 {
		suite.Flag(&result, api.ReasonSlow, "held back by "+strings.Join(held, " and ")+": check the cooling and the power supply")
	}
	return result
}
