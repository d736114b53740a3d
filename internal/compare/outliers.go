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
	"github.com/gpud/gpud/internal/suite"
)

const (
	// outlierMADs is five standard deviations of a normal spread, which one sound GPU in three million passes.
	// An outlier is also past its speed's margin, which holds where GPUs are so alike that the MAD is near zero.
	outlierMADs = 5 * 1.4826
	fewestPeers = 4
	bins        = 16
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

// spreadsOf describes each class of figures.
func spreadsOf(records []*record) map[class]*Spread {
	type sample struct {
		values   []float64
		versions map[string]bool
		last     *record
	}
	samples := map[class]*sample{}
	for _, r := range records {
		add := func(c class, value float64) {
			s := samples[c]
			if s == nil {
				s = &sample{versions: map[string]bool{}}
				samples[c] = s
			}
			s.values = append(s.values, value)
			if s.last != r {
				s.versions[r.version] = true
				s.last = r
			}
		}
		r.eachSpeed(func(_ *gpu, c class, value float64) { add(c, value) })
		r.eachCopy(func(_ *gpu, p peerCopy, c class) { add(c, p.rate) })
	}
	spreads := map[class]*Spread{}
	for c, s := range samples {
		spread := spreadOf(s.values)
		spread.Peers = c.peers()
		spread.Version = strings.Join(slices.Sorted(maps.Keys(s.versions)), ", ")
		spread.place = place(c.kind)
		spreads[c] = &spread
	}
	return spreads
}

func spreadOf(values []float64) Spread {
	s := Spread{
		GPUCount: len(values), Judged: len(values) >= fewestPeers,
		Min: slices.Min(values), Median: suite.Median(values), Max: slices.Max(values),
	}
	// The least width keeps a tight spread from looking wide.
	h := Histogram{From: min(s.Min, 0.9*s.Median), To: s.Max, Counts: make([]int, bins)}
	deviations := make([]float64, len(values))
	for i, value := range values {
		deviations[i] = math.Abs(value - s.Median)
		bin := bins - 1
		if value < h.To {
			bin = min(bin, int((value-h.From)/(h.To-h.From)*bins))
		}
		h.Counts[bin]++
	}
	s.MAD = suite.Median(deviations)
	s.Histogram = h
	return s
}

// slowness describes a value that is a slow outlier, and is otherwise empty.
func (s *Spread) slowness(c class, value float64) (behind float64, detail string) {
	if !s.Judged || s.Median-value <= max(outlierMADs*s.MAD, c.margin()*s.Median) {
		return 0, ""
	}
	counted := "GPUs"
	if c.kind == &peerCopies {
		counted = "copies"
	} else if c.ring > 0 {
		counted = "nodes"
	}
	behind = 1 - value/s.Median
	return behind, fmt.Sprintf("%s: %s is %.0f%% behind the median of %d %s, %s", s.Name(), s.Format(value), 100*behind, s.GPUCount, counted, s.Format(s.Median))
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
		r.note("the temperatures of %s were not judged: that takes like burns on %d nodes.", format.Count(unjudged, "GPU"), fewestPeers)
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
		r.note("for %s, no outlier can be named: that takes %d like GPUs.", format.Count(unjudged, "speed"), fewestPeers)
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
