package peer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/workload/checks"
)

// Judge returns one GPU's check, from the transfers between all. Speed is judged
// only between GPUs for which timed is true.
func Judge(gpu int, transfers []Transfer, timed func(gpu int) bool) api.Check {
	own := slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !t.touches(gpu) })
	slowest := math.Inf(1)
	var words float64
	for _, t := range own {
		slowest = min(slowest, t.Rate)
		words += t.Words
	}
	c := suite.Passed("copies to and from %s, the slowest at %s", format.Count(len(peersOf(gpu, own)), "other GPU"), format.Rate(slowest))
	c.Name = checks.Peer
	if len(own) > 0 {
		c.Measurements = map[string]float64{suite.PeerRate: slowest, suite.VerifiedOperations: words}
	}

	if t, where := blame(gpu, transfers, func(t Transfer) bool { return t.Damage != "" }); where != "" {
		suite.Flag(&c, api.ReasonWrongResult, fmt.Sprintf("%s: copy from gpu %d to gpu %d: %s", where, t.From, t.To, t.Damage))
		c.Intermittent = t.Intermittent
		if t.Intermittent {
			c.Detail += " (intermittent: another try was right)"
		}
	}
	judged := slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !timed(t.From) || !timed(t.To) })
	usualRate := usualRates(judged)
	isSlow := func(t Transfer) bool { return t.Rate < suite.SiblingFraction*usualRate(t) }
	if t, where := blame(gpu, judged, isSlow); where != "" {
		suite.Flag(&c, api.ReasonSlow, fmt.Sprintf("%s: %s, where like pairs reach %s", where, format.Rate(t.Rate), format.Rate(usualRate(t))))
	}
	return c
}

func (t Transfer) touches(gpu int) bool {
	return t.From == gpu || t.To == gpu
}

func peersOf(gpu int, transfers []Transfer) []int {
	var peers []int
	for _, t := range transfers {
		if t.touches(gpu) {
			peers = append(peers, t.From+t.To-gpu)
		}
	}
	slices.Sort(peers)
	return slices.Compact(peers)
}

// usualRates gives, for one of the transfers, what the better of the other pairs on its route reach, or 0 if there are none.
// That is not the median, since one slow GPU in four takes part in half of all pairs.
func usualRates(transfers []Transfer) func(Transfer) float64 {
	type pair struct {
		low, high int
		route     string
	}
	pairOf := func(t Transfer) pair { return pair{min(t.From, t.To), max(t.From, t.To), t.Route} }
	byRoute, byPair := map[string][]float64{}, map[pair][]float64{}
	for _, t := range slices.SortedFunc(slices.Values(transfers), func(a, b Transfer) int { return cmp.Compare(a.Rate, b.Rate) }) {
		byRoute[t.Route] = append(byRoute[t.Route], t.Rate)
		byPair[pairOf(t)] = append(byPair[pairOf(t)], t.Rate)
	}
	return func(t Transfer) float64 {
		rates := byRoute[t.Route]
		own := byPair[pairOf(t)]
		if len(rates) == len(own) {
			return 0
		}
		place := (len(rates) - len(own)) * 3 / 4
		for _, rate := range own {
			if rate <= rates[place] {
				place++ // past the pair's own
			}
		}
		return rates[place]
	}
}

// blame finds a bad transfer that this GPU must answer for, and says whether the GPU
// or a link is at fault. A GPU that is bad with all of several peers, while some other
// pair is sound, takes the blame alone.
func blame(gpu int, transfers []Transfer, isBad func(Transfer) bool) (Transfer, string) {
	bad := slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !isBad(t) })
	isCulprit := func(g int) bool {
		peers := peersOf(g, bad)
		return len(peers) > 1 && len(peers) == len(peersOf(g, transfers)) &&
			slices.ContainsFunc(peers, func(p int) bool { return len(peersOf(p, bad)) < len(peersOf(p, transfers)) })
	}
	for _, t := range bad {
		switch other := t.From + t.To - gpu; {
		case !t.touches(gpu):
		case isCulprit(gpu):
			return t, "this GPU, with every peer"
		case !isCulprit(other):
			return t, fmt.Sprintf("the link between gpu %d and gpu %d", min(gpu, other), max(gpu, other))
		}
	}
	return Transfer{}, ""
}
