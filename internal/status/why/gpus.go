package why

import (
	"math"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/status/flight"
)

// graphPoints is how many means of utilisation a GPU has.
const graphPoints = 16

func (c *inquiry) describeGPUs() {
	a := &c.answer
	var moment flight.Interval
	if intervals := c.intervalsThen(); intervals != nil {
		moment = flight.Merge(intervals...)
		a.ReadingsFrom, a.ReadingsTo = moment.Start, moment.End
	}
	for _, whole := range flight.Merge(c.covered...).GPUs {
		id := whole.Identity
		g := GPU{Identity: id, Readings: map[string]Reading{}, Throttling: append([]string{}, whole.Throttling...), Rises: risesOf(whole)}
		then := gpuIn(moment, id)
		g.Problem = then.Problem
		for key, r := range then.Readings {
			g.Readings[key] = Reading{r.Min(), r.Mean(), r.Max()}
		}
		g.Changes = c.changesOf(whole)
		g.UtilizationPercent = c.graphOf(id)
		g.Wait = c.waitOf(id)
		a.GPUs = append(a.GPUs, g)
		c.cards = append(c.cards, id)
	}
	c.cards = append(c.cards, c.past.GPUs...)
}

// intervalsThen are those of the minute before the moment, or else the nearest that has samples.
// One that goes on past the moment is a last resort, since it would mix a job's readings with those after its end.
func (c *inquiry) intervalsThen() []flight.Interval {
	t := c.answer.Time
	from := t.Add(-then)
	if job := c.answer.Job; job != nil {
		from = later(from, job.FirstSeen)
	}
	around := within(c.covered, from, t.Add(time.Millisecond))
	inside := slices.DeleteFunc(slices.Clone(around), func(in flight.Interval) bool { return in.Start.Before(from) || in.End.After(t) })
	ended := slices.DeleteFunc(slices.Clone(around), func(in flight.Interval) bool { return in.End.After(t) })
	for _, intervals := range [][]flight.Interval{inside, ended, around} {
		if slices.ContainsFunc(intervals, hasSamples) {
			return intervals
		}
	}
	var nearest []flight.Interval
	for _, in := range c.covered {
		if hasSamples(in) && (nearest == nil || in.Start.Before(t)) {
			nearest = []flight.Interval{in}
		}
	}
	return nearest
}

// gpuIn returns the zero value if the interval lacks the card.
func gpuIn(in flight.Interval, id api.Identity) flight.GPU {
	for _, g := range in.GPUs {
		if identity.SameDevice(g.Identity, id) {
			return g
		}
	}
	return flight.GPU{}
}

func risesOf(g flight.GPU) map[string]float64 {
	rises := map[string]float64{}
	for key, counter := range g.Counters {
		// These two rise under any load.
		if counter.Rise() > 0 && key != "energy_joules" && key != "power_cap_seconds" {
			rises[key] = counter.Rise()
		}
	}
	return rises
}

func (c *inquiry) changesOf(whole flight.GPU) map[string]Change {
	keys := []string{"nvlinks.active"}
	for _, r := range nvml.Readings() {
		// An idle link may narrow, and the processes are listed anyway.
		if (r.Unit == nvml.Count || r.Unit == nvml.YesNo) && r.Key != "processes" && r.Key != "pcie_width" {
			keys = append(keys, r.Key)
		}
	}
	changes := map[string]Change{}
	for _, key := range keys {
		r := whole.Readings[key]
		if len(r) < 2 {
			continue
		}
		first, last := c.endsOf(whole.Identity, key)
		changes[key] = Change{r.Min(), r.Max()}
		if first > last || first == last && first == r.Max() {
			changes[key] = Change{r.Max(), r.Min()}
		}
	}
	return changes
}

// endsOf returns a reading's means in the first and the last interval that have it.
func (c *inquiry) endsOf(id api.Identity, key string) (first, last float64) {
	first = math.NaN()
	for _, in := range c.covered {
		if r := gpuIn(in, id).Readings[key]; r != nil {
			last = r.Mean()
			if math.IsNaN(first) {
				first = last
			}
		}
	}
	return first, last
}

func (c *inquiry) graphOf(id api.Identity) []api.Optional[float64] {
	points := make([]api.Optional[float64], graphPoints)
	part := c.answer.To.Sub(c.answer.From) / graphPoints
	for i := range points {
		from := c.answer.From.Add(time.Duration(i) * part)
		var sum, samples float64
		for _, in := range within(c.covered, from, from.Add(part)) {
			if g := gpuIn(in, id); g.Readings[utilization] != nil {
				sum += g.Readings[utilization].Mean() * float64(g.Samples)
				samples += float64(g.Samples)
			}
		}
		if samples > 0 {
			points[i] = api.Some(math.Round(sum / samples))
		}
	}
	return points
}
