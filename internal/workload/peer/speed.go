package peer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// floor is the share of its route's limit below which a transfer is slow. Sound NVLinks reach 70% and
// more. Over PCIe a hidden hop may have a quarter of the rate, and CPUs pass peers' traffic slower still.
func (t Transfer) floor() float64 {
	switch {
	case !t.Direct, t.Route == api.RouteSys:
		return 0.02
	case suite.IsNVLink(t.Route):
		return 0.5
	case t.Route == api.RoutePIX, t.Route == api.RoutePXB:
		return 0.1
	}
	return 0.05
}

// comparison says which quantile of the rates of its class is the usual one, and what share of it a pair must reach.
func (t Transfer) comparison() (quantile, share float64) {
	if t.Direct && suite.IsNVLink(t.Route) {
		// Not the median, since one slow GPU in four takes part in half of all pairs.
		return 0.75, suite.SiblingFraction
	}
	// A virtual machine hides switches and sockets, so that sound pairs of one name differ, and most may be the slower.
	return 0.49, 0.6
}

// slowness returns a function that says how one of the transfers is slow, if it is.
func slowness(transfers []Transfer) func(Transfer) string {
	isJudged := func(t Transfer) bool { return t.Timed && t.Rate > 0 }
	usualRate := usualRates(slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !isJudged(t) }))
	return func(t Transfer) string {
		_, share := t.comparison()
		switch {
		case !isJudged(t):
			return ""
		case t.Rate < share*usualRate(t):
			return fmt.Sprintf("%s, where comparable pairs reach %s", format.Rate(t.Rate), format.Rate(usualRate(t)))
		case t.Rate < t.floor()*t.Limit:
			return fmt.Sprintf("%s, under %.0f%% of the %s that its route, %s, carries", format.Rate(t.Rate), 100*t.floor(), format.Rate(t.Limit), t.Route)
		}
		return ""
	}
}

// usualRates gives, for one of the transfers, what the other pairs of its class reach, or 0 if there are none.
func usualRates(transfers []Transfer) func(Transfer) float64 {
	type pair struct {
		low, high int
		class     string
	}
	pairOf := func(t Transfer) pair { return pair{min(t.From, t.To), max(t.From, t.To), t.Class} }
	byClass, byPair := map[string][]float64{}, map[pair][]float64{}
	for _, t := range slices.SortedFunc(slices.Values(transfers), func(a, b Transfer) int { return cmp.Compare(a.Rate, b.Rate) }) {
		byClass[t.Class] = append(byClass[t.Class], t.Rate)
		byPair[pairOf(t)] = append(byPair[pairOf(t)], t.Rate)
	}
	return func(t Transfer) float64 {
		rates := byClass[t.Class]
		own := byPair[pairOf(t)]
		if len(rates) == len(own) {
			return 0
		}
		quantile, _ := t.comparison()
		place := int(quantile * float64(len(rates)-len(own)))
		for _, rate := range own {
			if rate <= rates[place] {
				place++ // past the pair's own
			}
		}
		return rates[place]
	}
}
