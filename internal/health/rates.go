package health

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/gpud/gpud/internal/host"
)

// burstExpiry spans the gaps between a job's transfers.
const burstExpiry = 10 * time.Minute

// A counter is judged by its rise, since sound machines hold old counts.
type counter struct {
	name         string
	value        uint64
	maxPerMinute uint64
}

// A rate is what is kept of a counter.
type rate struct {
	// Earlier is its value up to a minute ago.
	Earlier timedValue `json:"earlier"`
	// Burst is its rise in the last minute in which it rose too fast.
	Burst timedValue `json:"burst,omitzero"`
}

// observeRates observes a fault that holds while any of the counters has lately risen too fast.
func (e *evaluator) observeRates(o observation, counters ...counter) {
	e.observe(e.judgeRates(o, counters...))
}

// judgeRates follows the counters, and fills in whether the fault holds.
func (e *evaluator) judgeRates(o observation, counters ...counter) observation {
	var bursts []string
	for _, c := range counters {
		key := o.key() + " " + c.name
		r := e.state.Rates[key]
		if burst := c.follow(&r.Earlier, &r.Burst, o.time); burst != "" {
			bursts = append(bursts, burst)
		}
		e.state.Rates[key] = r
	}
	o.holds = bursts != nil
	o.evidence = strings.Join(bursts, ". ")
	return o
}

// follow brings what is kept of a counter up to date, and describes its burst if there has lately been one.
func (c counter) follow(earlier, burst *timedValue, now time.Time) string {
	if rise, _ := earlier.excess(timedValue{c.value, now}, c.maxPerMinute); rise > 0 {
		*burst = timedValue{rise, now}
	}
	if timeBetween(now, burst.Time) >= burstExpiry {
		*burst = timedValue{}
	}
	switch {
	case burst.Value == 0:
		return ""
	case c.maxPerMinute == 0:
		return fmt.Sprintf("%s rose by %d", c.name, burst.Value)
	default:
		return fmt.Sprintf("%s rose by %d; the limit is %d a minute", c.name, burst.Value, c.maxPerMinute)
	}
}

// excess returns how far a counter has risen since the saved value, if that was too fast, and
// otherwise 0. It moves that on each minute. A counter that fell has been cleared.
func (t *timedValue) excess(now timedValue, perMinute uint64) (rise uint64, span time.Duration) {
	span = now.Time.Sub(t.Time)
	if t.Time.IsZero() || now.Value < t.Value || span < -time.Second {
		*t = now
		return 0, 0
	}
	if float64(now.Value-t.Value) > float64(perMinute)*max(1, span.Minutes()) {
		rise = now.Value - t.Value
	}
	if rise > 0 || span >= time.Minute {
		*t = now
	}
	return rise, span.Round(100 * time.Millisecond)
}

// observeRisesSince is observeRates for counters that are mostly zero, and whose rises before some moment are no fault.
// The state holds only those that are not zero, and one with no name that says when they were all last compared.
func (e *evaluator) observeRisesSince(since time.Time, o observation, counters ...counter) {
	if since.Sub(e.Time) > host.StartupGrace {
		since = time.Time{} // the clock has been set back
	}
	if o.time.Before(since) {
		return
	}
	prefix := o.key() + " "
	compared := e.state.Rates[prefix].Earlier.Time
	isFirst := compared.IsZero() || compared.Before(since)
	kept := []counter{{}} // the one with no name
	isKept := map[string]bool{prefix: true}
	for _, c := range counters {
		if c.value > 0 {
			kept = append(kept, c)
			isKept[prefix+c.name] = true
		}
	}
	if isFirst || !o.isRepeat {
		maps.DeleteFunc(e.state.Rates, func(key string, _ rate) bool { return strings.HasPrefix(key, prefix) && (isFirst || !isKept[key]) })
	}
	for key := range isKept {
		if _, known := e.state.Rates[key]; !known && !isFirst {
			e.state.Rates[key] = rate{Earlier: timedValue{0, compared}}
		}
	}
	e.observeRates(o, kept...)
}
