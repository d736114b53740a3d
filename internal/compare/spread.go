package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpud/gpud/internal/suite"
)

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
		spread.Cohort = c.cohort()
		spread.Version = strings.Join(slices.Sorted(maps.Keys(s.versions)), ", ")
		spread.listOrder = listOrder(c.kind)
		spreads[c] = &spread
	}
	return spreads
}

func spreadOf(values []float64) Spread {
	s := Spread{
		GPUCount: len(values), Judged: len(values) >= smallestCohort,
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

// listOrder is where a kind of speed is listed.
func listOrder(kind *suite.Speed) int {
	for i := range suite.Speeds {
		if kind == &suite.Speeds[i] || kind == &peerCopies && kind.ID() == suite.Speeds[i].ID() {
			return i
		}
	}
	return len(suite.Speeds)
}

func compareSpreads(a, b Spread) int {
	return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.Version, b.Version), a.listOrder-b.listOrder,
		cmp.Compare(b.LinkBytesPerSecond, a.LinkBytesPerSecond), cmp.Compare(a.Name(), b.Name()), a.Revision-b.Revision)
}
