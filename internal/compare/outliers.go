package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/health"
)

const (
	// outlierMADs is five standard deviations of a normal spread, which one sound GPU in three million passes.
	// An outlier is also past its speed's margin, which holds where GPUs are so alike that the MAD is near zero.
	outlierMADs    = 5 * 1.4826
	smallestCohort = 4
	bins           = 16
)

// eachSpeed visits a GPU's own figures, and then with a nil GPU the slowest of the all-reduce, which is the node's.
func (r *record) eachSpeed(visit func(g *gpu, c class, value float64)) {
	var ring class
	slowest := math.Inf(1)
	for i := range r.gpus {
		g := &r.gpus[i]
		for _, s := range g.speeds {
			c := class{model: g.Name.Value, method: s.method}
			if s.ring == 0 {
				visit(g, c, s.value)
			} else if s.value < slowest {
				ring, slowest = c, s.value
			}
		}
	}
	if ring.kind != nil {
		visit(nil, ring, slowest)
	}
}

func (r *Result) compareSpeeds(records []*record) {
	spreads := spreadsOf(records)
	for _, rec := range records {
		rec.eachSpeed(func(g *gpu, c class, value float64) {
			if behind, detail := spreads[c].slowness(c, value); detail != "" && c.kind != &burnHeat {
				r.SlowOutliers = append(r.SlowOutliers, rec.warning(g, api.ReasonSlow, behind, detail))
			}
		})
		var slow []badPair
		rec.eachCopy(func(from *gpu, p peerCopy, c class) {
			if behind, detail := spreads[c].slowness(c, p.rate); detail != "" {
				slow = append(slow, badPair{from.Index, int(p.to), behind, detail})
			}
		})
		r.SlowOutliers = append(r.SlowOutliers, rec.blame(slow, api.ReasonSlow)...)
	}
	for c, s := range spreads {
		if c.kind == &burnHeat {
			r.Temperatures = append(r.Temperatures, *s)
		} else {
			r.Speeds = append(r.Speeds, *s)
		}
	}
	slices.SortFunc(r.Speeds, compareSpreads)
	slices.SortFunc(r.Temperatures, compareSpreads)
	r.noteUncomparedSpeeds(records, spreads)
}

// compareHeat judges a card by those in the same place of other nodes, since one behind another runs hotter.
func (r *Result) compareHeat(records []*record) {
	type position struct {
		class
		index int
	}
	each := func(visit func(rec *record, g *gpu, p position, celsius float64)) {
		for _, rec := range records {
			rec.eachSpeed(func(g *gpu, c class, value float64) {
				if c.kind == &burnHeat {
					visit(rec, g, position{c, g.Index}, value)
				}
			})
		}
	}
	values := map[position][]float64{}
	each(func(_ *record, _ *gpu, p position, celsius float64) { values[p] = append(values[p], celsius) })
	spreads := map[position]Spread{}
	for p, list := range values {
		spreads[p] = spreadOf(list)
	}
	unjudged := 0
	each(func(rec *record, g *gpu, p position, celsius float64) {
		switch s := spreads[p]; {
		case !s.Judged:
			unjudged++
		case celsius-s.Median > outlierMADs*s.MAD && health.IsFarHotter(celsius, s.Median):
			r.OtherOutliers = append(r.OtherOutliers, rec.warning(g, reasonHot, 0, fmt.Sprintf(
				"%s: %.0f °C, against a median of %.0f °C in that place on %d nodes", burnHeat.Name, celsius, s.Median, s.GPUCount)))
		}
	})
	if unjudged > 0 {
		r.note("the temperatures of %s were not judged: that takes comparable burns on %d nodes.", format.Count(unjudged, "GPU"), smallestCohort)
	}
}

func (r *Result) noteUncomparedSpeeds(records []*record, spreads map[class]*Spread) {
	unjudged := 0
	revisions := map[modelSpeed]int32{}
	changed := map[string]bool{}
	for c, s := range spreads {
		if !s.Judged && c.kind != &burnHeat {
			unjudged++
		}
		m := modelSpeed{c.model, c.kind}
		if other, seen := revisions[m]; seen && other != c.revision {
			changed[c.kind.Name] = true
		}
		revisions[m] = c.revision
	}
	if len(changed) > 0 {
		r.note("not compared between these versions of gpud, which measure them differently: %s. Install the same on every node.",
			strings.Join(slices.Sorted(maps.Keys(changed)), ", "))
	}
	if unjudged > 0 {
		r.note("for %s, no outlier can be named: that takes %d comparable GPUs.", format.Count(unjudged, "speed"), smallestCohort)
	}

	type card struct{ node, index int }
	timed := map[card]bool{}
	for _, rec := range records {
		for i := range rec.gpus {
			if g := &rec.gpus[i]; slices.ContainsFunc(g.speeds, func(s speed) bool { return s.kind != &testClock }) {
				timed[card{rec.node, g.Index}] = true
			}
		}
	}
	if untimed := r.GPUCount - len(timed); untimed > 0 {
		r.note("the speeds of %s were not compared: they were not measured, or are not judged, as on a shared GPU.", format.Count(untimed, "GPU"))
	}
}
