package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/suite"
)

const (
	minShareOfDefaultPower = 0.9
	// The cards at the back of an air-cooled machine run up to some 15 degrees hotter than those at the front.
	farHotterCelsius = 20
	// A difference between cards that are all cool does no harm.
	hotCelsius = 70
)

// Acceptance returns what matters to someone who receives a node, and has chosen none of its settings. It takes
// the GPUs with a sample of each, in the same order, and the burn, which may be nil.
func Acceptance(gpus []api.GPU, samples []api.Sample, burn *api.Report, now time.Time) []api.Finding {
	snapshot := Snapshot{Time: now, GPUs: gpus, Samples: samples}
	e := evaluator{Snapshot: snapshot, cards: snapshot.cards()}
	var dataCenter []*card
	for i := range e.cards {
		c := &e.cards[i]
		if c.Problem != nil {
			continue
		}
		if c.isDataCenter() {
			dataCenter = append(dataCenter, c)
		}
		limit, byDefault := c.sample.PowerLimitWatts, c.sample.DefaultPowerLimitWatts.Value
		if limit.Valid && limit.Value < minShareOfDefaultPower*byDefault {
			e.raise(observation{code: codePowerLimitLow, card: c.ref(), time: now,
				evidence: fmt.Sprintf("the power limit is %s, and %s by default", format.Watts(limit.Value), format.Watts(byDefault))})
		}
	}
	if mix := describeMix(dataCenter, nameOf); mix != "" {
		e.raise(observation{code: codeMixedDataCenter, time: now, evidence: mix})
	}
	if burn != nil {
		e.checkHeat(burn.GPUs)
	}
	return e.findings
}

// IsFarHotter judges a card's temperature in a burn by that of its model, on its node or on others.
func IsFarHotter[T int | float64](celsius, usual T) bool {
	return celsius >= max(hotCelsius, usual+farHotterCelsius)
}

// checkHeat needs two others to compare with. Of a pair in a desktop, one breathes the other's air.
func (e *evaluator) checkHeat(burnt []api.GPUReport) {
	burnt = slices.DeleteFunc(slices.Clone(burnt), func(g api.GPUReport) bool { return g.Load.TemperatureCelsius == 0 || g.ParentUUID != "" })
	for _, g := range burnt {
		var others []int
		for _, other := range burnt {
			if other.Name == g.Name && other.UUID != g.UUID {
				others = append(others, other.Load.TemperatureCelsius)
			}
		}
		if len(others) < 2 {
			continue
		}
		if own, usual := g.Load.TemperatureCelsius, suite.Median(others); IsFarHotter(own, usual) {
			e.raise(observation{code: codeHotCard, card: identity.CardOf(g.Identity), time: e.Time,
				evidence: fmt.Sprintf("it ran at %d C in the burn, and other cards of its model at %d C", own, usual)})
		}
	}
}
