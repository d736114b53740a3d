package burn

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// A burnLog sums up a burn of any length in bounded memory.
type burnLog struct {
	pulsed     bool
	launches   int
	seconds    float64
	operations float64
	// rates holds the tensor rates, by their keys among the measurements.
	rates map[string]*mean
	// Since the last sample.
	float16FLOPS, bytesPerSecond mean
	// lastFLOPS stands in for a sample that is too short to hold a float16 phase.
	lastFLOPS api.Optional[float64]

	watts, megahertz mean
	limit            api.Optional[float64]
	hottest          api.Optional[int]
	// slowed counts the samples in which heat or the power supply held the clocks down.
	slowed map[string]int

	samples int
	thinned []api.BurnSample
	// Only every 2^halvings-th sample is kept.
	halvings int
}

// A mean of rates takes amounts as its sums, and seconds as its weights.
type mean struct {
	sum, weight float64
}

func (m *mean) add(sum, weight float64) {
	m.sum += sum
	m.weight += weight
}

func (m mean) value() float64 { return m.sum / m.weight }

// rateKeys names the phases whose rates are reported.
var rateKeys = map[string]string{
	kernels.MMAFloat16: suite.TensorRate, kernels.WGMMAFloat16: suite.TensorRate,
	kernels.MMABFloat16: suite.BFloat16Rate, kernels.WGMMABFloat16: suite.BFloat16Rate,
	kernels.MMAFP8: suite.FP8Rate, kernels.WGMMAFP8: suite.FP8Rate,
	kernels.TiledProduct: suite.TiledRate,
}

func (l *burnLog) addLaunch(operations float64) {
	l.launches++
	l.operations += operations
}

func (l *burnLog) addRates(phase string, operations, bytesRead, seconds float64) {
	l.bytesPerSecond.add(bytesRead, seconds)
	key, isReported := rateKeys[phase]
	if !isReported {
		return
	}
	if l.rates == nil {
		l.rates = map[string]*mean{}
	}
	if l.rates[key] == nil {
		l.rates[key] = &mean{}
	}
	l.rates[key].add(operations, seconds)
	if key == suite.TensorRate {
		l.float16FLOPS.add(operations, seconds)
	}
}

// takeRates starts a sample with the rates since the last one.
func (l *burnLog) takeRates() api.BurnSample {
	s := api.BurnSample{ElapsedSeconds: l.seconds, Unavailable: map[string]api.Absence{}}
	if l.float16FLOPS.weight > 0 {
		l.lastFLOPS = api.Some(l.float16FLOPS.value())
	}
	s.TensorFLOPS = l.lastFLOPS
	if !s.TensorFLOPS.Valid {
		s.Unavailable["tensor_flops"] = api.Unsupported
	}
	if l.bytesPerSecond.weight > 0 {
		s.MemoryBytesPerSecond = l.bytesPerSecond.value()
	}
	l.float16FLOPS = mean{}
	l.bytesPerSecond = mean{}
	return s
}

func (l *burnLog) add(s api.BurnSample) {
	if s.PowerWatts.Valid {
		l.watts.add(s.PowerWatts.Value, 1)
	}
	if s.SMClockMHz.Valid {
		l.megahertz.add(float64(s.SMClockMHz.Value), 1)
	}
	if s.PowerLimitWatts.Valid {
		l.limit = s.PowerLimitWatts
	}
	if t := s.TemperatureCelsius; t.Valid && (!l.hottest.Valid || t.Value > l.hottest.Value) {
		l.hottest = t
	}
	for _, reason := range s.Throttling.Value {
		if l.slowed == nil {
			l.slowed = map[string]int{}
		}
		l.slowed[reason]++
	}

	const mostKept = 400
	if l.samples%(1<<l.halvings) == 0 {
		l.thinned = append(l.thinned, s)
	}
	l.samples++
	if len(l.thinned) == mostKept {
		for i := range mostKept / 2 {
			l.thinned[i] = l.thinned[2*i]
		}
		l.thinned = l.thinned[:mostKept/2]
		l.halvings++
	}
}

// describeLoad gives the mean power and clock, and the highest temperature. A pulsed burn's means say nothing of the card.
func (l *burnLog) describeLoad(load *api.Load) {
	load.TemperatureCelsius = l.hottest.Value
	if l.watts.weight > 0 && !l.pulsed {
		load.PowerWatts = l.watts.value()
	}
	if l.megahertz.weight > 0 && !l.pulsed {
		load.SMClockMHz = int(math.Round(l.megahertz.value()))
	}
}

func (l *burnLog) summarise(result api.Check, judgeSpeed bool) api.Check {
	m := map[string]float64{"launches": float64(l.launches)}
	parts := []string{fmt.Sprintf("%.0f s, all verified", l.seconds)}
	if l.pulsed {
		parts[0] = fmt.Sprintf("%.0f s in pulses, all verified", l.seconds)
		m[suite.Pulsed] = 1
	}
	for key, rate := range l.rates {
		m[key] = rate.value()
	}
	if rate, ok := m[suite.BFloat16Rate]; ok {
		parts = append(parts, "bfloat16 "+format.FLOPS(rate))
	} else if rate, ok := m[suite.TensorRate]; ok {
		parts = append(parts, "float16 "+format.FLOPS(rate))
	}
	if l.watts.weight > 0 {
		m["mean_power_watts"] = l.watts.value()
		parts = append(parts, fmt.Sprintf("%.0f W", l.watts.value()))
		if l.limit.Value > 0 {
			m["power_limit_watts"] = l.limit.Value
			parts[len(parts)-1] += fmt.Sprintf(" (%.0f%% of the limit)", 100*l.watts.value()/l.limit.Value)
		}
	}
	if l.megahertz.weight > 0 {
		m[suite.MeanSMClock] = l.megahertz.value()
		parts = append(parts, fmt.Sprintf("%.0f MHz", l.megahertz.value()))
	}
	if l.hottest.Valid {
		m[suite.MaxTemperature] = float64(l.hottest.Value)
		parts = append(parts, fmt.Sprintf("up to %d °C", l.hottest.Value))
	}

	result.Name = checkName
	result.Measurements = m
	result.DurationSeconds = l.seconds
	if result.Status != api.Pass {
		result.Detail += fmt.Sprintf(", after %.0f s", l.seconds)
		return result
	}
	m[suite.VerifiedOperations] = l.operations
	result.Detail = strings.Join(parts, ", ")
	// A sample or two can fall on a mere change of clocks.
	held := slices.DeleteFunc(nvml.Slowdowns(), func(reason string) bool { return l.slowed[reason] < max(3, l.samples/10) })
	if judgeSpeed && len(held) > 0 {
		suite.FlagSlow(&result, "held back by "+strings.Join(held, " and ")+": check the cooling and the power supply", suite.MeanSMClock)
	}
	return result
}
