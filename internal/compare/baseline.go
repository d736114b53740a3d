package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// Judge adds the check "baseline" to a run's report, and to each GPU that was tested.
func (b *Baseline) Judge(report *api.Report, n Node) {
	rec := runRecord(*report, "")
	slowCopies := b.slowCopies(rec)
	for i := range report.GPUs {
		g := &report.GPUs[i]
		if !slices.ContainsFunc(g.Checks, func(c api.Check) bool { return suite.IsCorrect(c.Status) }) {
			continue // a pass of this check alone must not make it healthy
		}
		figures := b.judgeGPU(&rec.gpus[i], slowCopies)
		markSlow(g, figures)
		g.Checks = append(g.Checks, checkOf(figures))
		g.NotCovered = append(g.NotCovered, gapsIn(figures)...)
	}
	if len(n.Cards) > 0 {
		figures := b.judgeNode(n)
		report.Baseline = new(checkOf(figures))
		for _, gap := range gapsIn(figures) {
			report.Notes = append(slices.Clip(report.Notes), "not compared: "+gap+".")
		}
	}
}

// markSlow has the speed sheet mark what fell short. Those checks still pass: only the baseline's warns.
func markSlow(g *api.GPUReport, figures []figure) {
	for _, s := range suite.Speeds {
		isShort := slices.ContainsFunc(figures, func(f figure) bool {
			return f.status == api.Warn && (f.id == s.ID() || s.OverLink && f.id == linkRateID)
		})
		for i := range g.Checks {
			if c := &g.Checks[i]; isShort && c.Name == s.Check && !slices.Contains(c.SlowMeasurements, s.Key) {
				c.SlowMeasurements = append(c.SlowMeasurements, s.Key)
			}
		}
	}
}

func (b *Baseline) judgeGPU(g *gpu, slowCopies map[int]figure) (figures []figure) {
	switch {
	case g.ParentUUID != "":
		return []figure{skipped("model", "anything", "a MIG instance is only a part of a card")}
	case b.ofModel[g.Name.Value] == nil:
		return []figure{skipped("model", "anything", "the baseline has no card of this model")}
	}
	counterpart := b.counterpart(g)
	for i := range traits {
		if t := &traits[i]; t.id != "" && t.of(g).Valid {
			figures = append(figures, b.judgeTrait(t, g, counterpart))
		}
	}
	if !g.isTimed {
		return append(figures, skipped("speeds", "speeds", "this GPU's are not judged"))
	}
	before := len(figures)
	for _, s := range g.speeds {
		if s.isRate() {
			figures = append(figures, b.judgeSpeed(g, s, counterpart))
		}
	}
	if f, ok := slowCopies[g.Index]; ok {
		figures = append(figures, f)
	}
	if len(figures) == before {
		figures = append(figures, skipped("speeds", "speeds", "this run measured none"))
	}
	return figures
}

// counterpart returns the baseline's records of the same card, or else of the card in the same slot, or nil.
func (b *Baseline) counterpart(g *gpu) []*gpu {
	for _, key := range lookupKeysOf(g) {
		if found := b.byCardOrSlot[key]; found != nil {
			return found
		}
	}
	return nil
}

// judgeTrait asks only for the least of the model where a card has no counterpart, since a node's slots may differ.
func (b *Baseline) judgeTrait(t *trait, g *gpu, counterpart []*gpu) figure {
	if counterpart == nil {
		counterpart = b.ofModel[g.Name.Value]
	}
	wanted := math.Inf(1)
	for _, known := range counterpart {
		if value := t.of(known); value.Valid {
			wanted = min(wanted, value.Value)
		}
	}
	if math.IsInf(wanted, 1) {
		return skipped(t.id, t.name, notMeasured)
	}
	return atLeast(t.id, t.name, t.of(g).Value, wanted, func() string {
		return fmt.Sprintf("%s, against the baseline's %s", t.describe(g), t.format(wanted))
	})
}

const notMeasured = "the baseline did not measure that"

// judgeSpeed goes by the median of the baseline's cards, or by the counterpart if that is slower: no report falls short of itself.
func (b *Baseline) judgeSpeed(g *gpu, s speed, counterpart []*gpu) figure {
	c := class{model: g.Name.Value, method: s.method}
	wanted, ok := b.medians[c]
	if !ok {
		return skipped(s.kind.ID(), s.kind.Name, b.whyNoMatch(c))
	}
	for _, known := range counterpart {
		for _, same := range known.speeds {
			if same.method == s.method {
				wanted = min(wanted, same.value)
			}
		}
	}
	return fastEnough(c, s.value, wanted)
}

func fastEnough(c class, value, wanted float64) figure {
	if value >= (1-c.margin())*wanted {
		return met(c.kind.ID(), c.kind.Name)
	}
	p := c.cohort()
	detail := fmt.Sprintf("%s: %s, %.0f%% of the baseline's %s", c.kind.Name, p.Format(value), math.Floor(100*value/wanted+1e-9), p.Format(wanted))
	return figure{c.kind.ID(), c.kind.Name, api.Warn, detail, 1 - value/wanted}
}

func (b *Baseline) whyNoMatch(c class) string {
	switch known, ok := b.methods[modelSpeed{c.model, c.kind}]; {
	case !ok:
		return notMeasured
	case known.revision != c.revision:
		return "the gpud that saved it measured that differently"
	case known.burn != c.burn:
		return fmt.Sprintf("only one of the two burns is pulsed, or under %d s", shortBurnSeconds)
	case known.ring != c.ring:
		return "it had another number of GPUs"
	}
	return "its links or its host memory were different"
}

// slowCopies gives the figure for the copies of each GPU that made any, by its index.
func (b *Baseline) slowCopies(r *record) map[int]figure {
	figures := map[int]figure{}
	var slow []badPair
	r.eachCopy(func(from *gpu, p peerCopy, c class) {
		wanted, ok := b.medians[c]
		known, hasPair := b.copies[[2]int{from.Index, int(p.to)}]
		// A pair that has left its route is held to what it had. In a container, an index may name another card.
		isSamePair := hasPair && b.methods[modelSpeed{c.model, c.kind}].revision == c.revision && b.isSameSlot(from)
		switch {
		case isSamePair && ok && known.route == p.route:
			wanted = min(wanted, known.rate)
		case isSamePair && (!ok || suite.NVLinksOf(p.route.Value()) < suite.NVLinksOf(known.route.Value())):
			wanted = known.rate
		case !ok:
			if _, seen := figures[from.Index]; !seen {
				figures[from.Index] = skipped(c.kind.ID(), c.kind.Name, b.whyNoMatch(c))
			}
			return
		}
		figures[from.Index] = met(c.kind.ID(), c.kind.Name)
		if f := fastEnough(c, p.rate, wanted); f.status == api.Warn {
			slow = append(slow, badPair{from.Index, int(p.to), f.behind, f.detail})
		}
	})
	for _, f := range r.blame(slow, api.ReasonBelowBaseline) {
		blamed := slices.Collect(maps.Keys(figures))
		if f.GPU != nil {
			blamed = []int{f.GPU.Index}
		}
		for _, index := range blamed {
			figures[index] = figure{peerCopies.ID(), peerCopies.Name, api.Warn, f.Detail, f.behind}
		}
	}
	return figures
}

// isSameSlot reports whether a card has the same index as its counterpart, in a test of as many GPUs.
func (b *Baseline) isSameSlot(g *gpu) bool {
	candidates := b.counterpart(g)
	if candidates == nil {
		candidates = b.ofModel[g.Name.Value]
	}
	return slices.ContainsFunc(candidates, func(known *gpu) bool { return known.Index == g.Index && len(known.peers) == len(g.peers) })
}
