package sheet

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/suite"
)

// A figure's value is 0 if it was not measured, and its limit if it has none.
type figure struct {
	value, limit float64
	isFlagged    bool
}

// A quantity is what a column holds.
type quantity struct {
	heading string
	// unit takes a prefix, such as G, if hasPrefix is set.
	unit      string
	hasPrefix bool
	of        func(api.GPUReport) figure
}

func quantities(gpus []api.GPUReport) []quantity {
	all := []quantity{
		tensorRate("Tensor", "tensor", gpus),
		tensorRate("Burn", "burn", gpus),
		{"Float32", format.FLOPSUnit, true, slowest("sm", suite.Float32Limit, suite.Float32Rate)},
		{"Memory", format.RateUnit, true, slowest("memory", suite.PinRate, suite.WriteRate, suite.VerifyRate)},
		{"PCIe", format.RateUnit, true, slowest("pcie", suite.LinkRate, suite.ToGPURate, suite.ToHostRate)},
		{"Peer", format.RateUnit, true, slowestPeer},
		{"Clock", "MHz", false, clock},
		{"Power", "W", false, powerDrawn},
	}
	isDrawn := slices.ContainsFunc(gpus, func(g api.GPUReport) bool { return powerDrawn(g).value > 0 })
	if !isDrawn || slices.ContainsFunc(gpus, func(g api.GPUReport) bool { return powerLimit(g).isFlagged }) {
		all = append(all, quantity{"Power cap", "W", false, powerLimit})
	}
	return append(all, quantity{"Temp", "°C", false, temperature})
}

// tensorRate is that of bfloat16, unless a card has none, as before Ampere.
func tensorRate(heading, check string, gpus []api.GPUReport) quantity {
	lacksBFloat16 := slices.ContainsFunc(gpus, func(g api.GPUReport) bool {
		c := suite.CheckNamed(g, check)
		return suite.IsCorrect(c.Status) && c.Measurements[suite.TensorRate] > 0 && c.Measurements[suite.BFloat16Rate] == 0
	})
	hasBFloat16 := slices.ContainsFunc(gpus, func(g api.GPUReport) bool { return suite.CheckNamed(g, check).Measurements[suite.BFloat16Rate] > 0 })
	if lacksBFloat16 || !hasBFloat16 {
		return quantity{heading + " FP16", format.FLOPSUnit, true, slowest(check, "", suite.TensorRate)}
	}
	return quantity{heading + " BF16", format.FLOPSUnit, true, slowest(check, "", suite.BFloat16Rate)}
}

// slowest gives the least of a check's measurements. Any of its speeds that was slow marks it, shown or not.
func slowest(check, limitKey string, keys ...string) func(api.GPUReport) figure {
	return func(g api.GPUReport) figure {
		c := suite.CheckNamed(g, check)
		f := figure{value: c.Measurements[keys[0]], limit: c.Measurements[limitKey]}
		for _, key := range keys {
			f.value = min(f.value, c.Measurements[key])
		}
		f.isFlagged = slices.ContainsFunc(c.SlowMeasurements, func(key string) bool { return !isClock(key) }) || health.WarnsOfSpeed(g.Findings, check)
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
	isFlagged := slices.ContainsFunc(g.Checks, func(c api.Check) bool { return slices.ContainsFunc(c.SlowMeasurements, isClock) })
	return figure{float64(g.Load.SMClockMHz), float64(g.Load.MaxSMClockMHz), isFlagged || health.WarnsOfClock(g.Findings)}
}

func isClock(key string) bool {
	return key == suite.SMClock || key == suite.MeanSMClock
}

func powerLimit(g api.GPUReport) figure {
	return figure{g.Load.PowerLimitWatts, g.Load.DefaultPowerLimitWatts, health.WarnsOfPowerLimit(g.Findings)}
}

func powerDrawn(g api.GPUReport) figure {
	return figure{value: g.Load.PowerWatts, limit: g.Load.DefaultPowerLimitWatts}
}

func temperature(g api.GPUReport) figure {
	// An older release gives no load.
	celsius := cmp.Or(float64(g.Load.TemperatureCelsius), suite.CheckNamed(g, "burn").Measurements[suite.MaxTemperature])
	return figure{value: celsius, isFlagged: health.WarnsOfHeat(g.Findings)}
}
