package peer

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/internal/words"
)

// Judge returns one GPU's check, from the transfers between all. Speed is judged
// only between GPUs for which timed is true.
func Judge(gpu int, transfers []Transfer, timed func(gpu int) bool) api.Check {
	own := slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !t.touches(gpu) })
	slowest := math.Inf(1)
	for _, t := range own {
		slowest = min(slowest, t.Rate)
	}
	c := suite.Passed("copies to and from %s, the slowest at %s", words.Count(len(peersOf(gpu, own)), "other GPU"), words.Rate(slowest))
	if c.Name = suite.Peer; len(own) > 0 {
		c.Measurements = map[string]float64{"slowest_bytes_per_second": slowest}
	}

	if t, where := blame(gpu, transfers, func(t Transfer) bool { return t.Damage != "" }); where != "" {
		suite.Flag(&c, api.ReasonWrongResult, fmt.Sprintf("%s: copy from gpu %d to gpu %d: %s", where, t.From, t.To, t.Damage))
		if c.Intermittent = t.Intermittent; t.Intermittent {
			c.Detail += " (intermittent: another try was right)"
		}
	}
	judged := slices.DeleteFunc(slices.Clone(transfers), func(t Transfer) bool { return !timed(t.From) || !timed(t.To) })
	isSlow := func(t Transfer) bool { return t.Rate < suite.SiblingFraction*usualRate(t, judged) }
	if t, where := blame(gpu, judged, isSlow); where != "" {
		suite.Flag(&c, api.ReasonSlow, fmt.Sprintf("%s: %s, where like pairs reach %s", where, words.Rate(t.Rate), words.Rate(usualRate(t, judged))))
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

// usualRate is what the better pairs on the same route reach, or 0 if there are no others.
// It is not the median, since one slow GPU in four takes part in half of all pairs.
func usualRate(t Transfer, transfers []Transfer) float64 {
	var rates []float64
	for _, other := range transfers {
		if other.Route == t.Route && (!other.touches(t.From) || !other.touches(t.To)) {
			rates = append(rates, other.Rate)
		}
	}
	if len(rates) == 0 {
		return 0
	}
	slices.Sort(rates)
	return rates[len(rates)*3/4]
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
