package flight

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// A tally sums up one card's samples, or its intervals.
type tally struct {
	id         api.Identity
	samples    int
	problem    api.Reason
	gauges     map[string]gauge
	counts     map[string]count
	throttling []string
}

type gauge struct{ min, max, sum, weight float64 }

type count struct {
	last, rise float64
	// isCurrent is false of a value that is only kept for the next rise to count from.
	isCurrent bool
}

// tallies tells cards apart by UUID, so one that takes another's place starts afresh.
type tallies []*tally

func (all *tallies) of(id api.Identity) *tally {
	i := slices.IndexFunc(*all, func(t *tally) bool { return identity.SameDevice(t.id, id) })
	if i < 0 {
		i = len(*all)
		*all = append(*all, &tally{id: id, gauges: map[string]gauge{}, counts: map[string]count{}})
	}
	t := (*all)[i]
	if id.UUID != "" {
		t.id = id
	}
	return t
}

func (all tallies) summaries() []GPU {
	gpus := make([]GPU, len(all))
	for i, t := range all {
		gpus[i] = t.summary()
	}
	slices.SortStableFunc(gpus, func(a, b GPU) int { return cmp.Compare(a.Index, b.Index) })
	return gpus
}

func (t *tally) addGauge(key string, low, mean, high, weight float64) {
	g, known := t.gauges[key]
	if !known {
		g = gauge{min: low, max: high}
	}
	t.gauges[key] = gauge{min(g.min, low), max(g.max, high), g.sum + mean*weight, g.weight + weight}
}

// addCount takes the larger of the rise that is given and the one since the last value, which also covers a gap in the record.
func (t *tally) addCount(key string, last, rise float64) {
	c, known := t.counts[key]
	if known {
		rise = max(rise, last-c.last)
	}
	t.counts[key] = count{last, c.rise + rise, true}
}

func (t *tally) addThrottling(reasons []string) {
	for _, reason := range reasons {
		if !slices.Contains(t.throttling, reason) {
			t.throttling = append(t.throttling, reason)
		}
	}
}

func (t *tally) addInterval(g GPU) {
	t.samples += g.Samples
	t.problem = cmp.Or(g.Problem, t.problem)
	t.addThrottling(g.Throttling)
	for key, r := range g.Readings {
		t.addGauge(key, r.Min(), r.Mean(), r.Max(), float64(max(1, g.Samples)))
	}
	for key, c := range g.Counters {
		t.addCount(key, c.Last(), c.Rise())
	}
}

func (t *tally) summary() GPU {
	g := GPU{
		Identity: t.id, Samples: t.samples, Problem: t.problem, Throttling: t.throttling,
		Readings: make(map[string]Range, len(t.gauges)), Counters: make(map[string]Counter, len(t.counts)),
	}
	for key, v := range t.gauges {
		if v.min == v.max {
			g.Readings[key] = Range{v.min}
		} else {
			g.Readings[key] = Range{v.min, min(max(rounded(v.sum/v.weight, digits), v.min), v.max), v.max}
		}
	}
	for key, c := range t.counts {
		switch {
		case !c.isCurrent:
		case c.rise > 0:
			g.Counters[key] = Counter{c.last, math.Round(c.rise*1000) / 1000}
		default:
			g.Counters[key] = Counter{c.last}
		}
	}
	return g
}

// restart begins the next interval.
func (t *tally) restart() {
	t.samples = 0
	t.problem = ""
	t.throttling = nil
	clear(t.gauges)
	for key, c := range t.counts {
		t.counts[key] = count{last: c.last}
	}
}

// digits is how many of a measurement's are kept. The rest is noise, and would double the record's size.
const digits = 3

func rounded(value float64, digits int) float64 {
	if math.Abs(value) < 1e-30 {
		return 0
	}
	places := digits - 1 - int(math.Floor(math.Log10(math.Abs(value))))
	if places < 0 {
		return math.Round(value/math.Pow10(-places)) * math.Pow10(-places)
	}
	return math.Round(value*math.Pow10(places)) / math.Pow10(places)
}

// Merge sums up intervals, which must be in order, as one.
func Merge(intervals ...Interval) Interval {
	var m merger
	for _, in := range intervals {
		m.add(in)
	}
	return m.result()
}

type merger struct {
	Interval
	cards tallies
}

func (m *merger) add(in Interval) {
	if m.Format == 0 {
		m.Format = format
		m.Start = in.Start
	}
	m.End = in.End
	m.BootID = in.BootID
	m.Stopped = in.Stopped
	m.Problem = cmp.Or(in.Problem, m.Problem)
	for _, g := range in.GPUs {
		m.cards.of(g.Identity).addInterval(g)
	}
}

func (m *merger) result() Interval {
	m.GPUs = m.cards.summaries()
	return m.Interval
}

// A coarsener merges intervals into ones of up to CoarseStep. It hides no gap and no reboot.
type coarsener struct {
	emit func(Interval)
	merger
}

func (c *coarsener) add(in Interval) {
	if in.BootID != c.BootID || c.Stopped || in.Start.Sub(c.End).Abs() > Step/2 || in.End.Sub(c.Start) > CoarseStep+Step/2 {
		c.flush()
	}
	c.merger.add(in)
}

func (c *coarsener) flush() {
	if c.Format != 0 {
		c.emit(c.result())
	}
	c.merger = merger{}
}
