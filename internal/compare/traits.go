package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
)

// A trait is a figure that sound cards share exactly, of which more is better.
type trait struct {
	// id names it among the parts of a baseline's check. It is empty for one that a baseline does not hold a card to.
	id, name string
	// reason is empty for one that is not compared across nodes.
	reason api.Reason
	of     func(*gpu) api.Optional[float64]
	format func(float64) string
}

const linkRateID = "pcie_rate"

var traits = []trait{
	{"sms", "SMs", reasonFewerSMs, func(g *gpu) api.Optional[float64] { return positive(g.sms) }, plain},
	{"nvlinks", "active NVLinks", reasonFewerNVLinks, func(g *gpu) api.Optional[float64] { return g.nvlinks }, plain},
	{"pcie_width", "PCIe lanes", "", func(g *gpu) api.Optional[float64] { return positive(g.link.width) }, plain},
	{linkRateID, "PCIe link", reasonSlowerLink, func(g *gpu) api.Optional[float64] { return positive(g.link.rate) }, format.Rate},
	{"", "power limit", reasonLowerPowerLimit, func(g *gpu) api.Optional[float64] { return positive(g.powerLimit) }, format.Watts},
}

func positive(value float64) api.Optional[float64] {
	return api.Optional[float64]{Value: value, Valid: value > 0}
}

func plain(value float64) string { return fmt.Sprintf("%.0f", value) }

// describe gives a card's value, as in "power limit: 350 W".
func (t *trait) describe(g *gpu) string {
	text := t.name + ": " + t.format(t.of(g).Value)
	if t.reason == reasonSlowerLink && g.link.generation > 0 {
		text += fmt.Sprintf(" (Gen%.0f x%.0f at the card)", g.link.generation, g.link.width)
	}
	return text
}

// compareTraits names the cards that have less than those in the same place of most nodes.
func (r *Result) compareTraits(nodes []node) {
	type position struct {
		model string
		index int
	}
	split := map[string]bool{}
	for i := range traits {
		t := &traits[i]
		if t.reason == "" {
			continue
		}
		values := census[position]{}
		eachKnown(nodes, t, func(_ *record, g *gpu, value float64) { values.add(position{g.Name.Value, g.Index}, value) })
		eachKnown(nodes, t, func(rec *record, g *gpu, value float64) {
			tally := values[position{g.Name.Value, g.Index}]
			u, isOutlier := tally.judge(value)
			if t.reason == reasonLowerPowerLimit && !health.PowerLimitDiffers(value, g.defaultPowerLimit, u.value) {
				return
			}
			if isOutlier {
				detail := fmt.Sprintf("%s, against %s on %s", t.describe(g), t.format(u.value), u.holders())
				r.OtherOutliers = append(r.OtherOutliers, rec.warning(g, t.reason, 1-value/u.value, detail))
			} else if tally.isSplit(value) {
				split[t.name] = true
			}
		})
	}
	r.comparePorts(nodes, split)
	if len(split) > 0 {
		r.note("too many nodes differ for any to be an outlier in: %s. To hold all to one, give --baseline.", strings.Join(slices.Sorted(maps.Keys(split)), ", "))
	}
}

// eachKnown visits each card once, in the newest record that gives the trait.
func eachKnown(nodes []node, t *trait, visit func(rec *record, g *gpu, value float64)) {
	seen := map[int]bool{}
	for _, n := range nodes {
		clear(seen)
		for _, rec := range n {
			for i := range rec.gpus {
				if g := &rec.gpus[i]; t.of(g).Valid && !seen[g.Index] {
					seen[g.Index] = true
					visit(rec, g, t.of(g).Value)
				}
			}
		}
	}
}
