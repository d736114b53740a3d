package nvml

import (
	"errors"
	"math"
	"time"

	"github.com/gpud/gpud/api"
)

const (
	// A call is slow if even its quickest run took this long, so that one bad moment does not count.
	slowCall    = time.Millisecond
	runsToJudge = 3
	slowEvery   = 30 * time.Second
	// A slow call for a value that can wait is put off for slowShare times its length, which makes it 0.025% of a core.
	slowShare    = 4000
	slowestEvery = 5 * time.Minute
)

// A pace says that a value will do for so many samples or for so long, whichever ends first. The zero pace is each sample.
type pace struct {
	samples int
	limit   time.Duration
}

// The counts are those of the default interval, so that a shorter one reads everything sooner.
var (
	halfMinutely = pace{15, 30 * time.Second}
	minutely     = pace{30, time.Minute}
	hourly       = pace{1800, time.Hour}
	// steady is for calls that are not slow, but together a third of a sample's cost, and whose answers hardly change.
	steady = pace{math.MaxInt, slowEvery}
	// These two are for values that mislead once they are old, and hold however slow the call is.
	howeverSlow = pace{samples: 1}
	everyOther  = pace{2, 3 * time.Second}
)

// A result is what a getter gave.
type result[T any] struct {
	value T
	err   error
	// age is zero if the driver gave it for this very sample.
	age time.Duration
}

// A callHistory is how one call to the driver has gone.
type callHistory struct {
	last any // a result
	// lastRun and lastSample are when it last ran, by the clock and by the count of samples.
	lastRun       time.Time
	lastSample    int
	runs          int
	quickest      time.Duration
	isUnsupported bool
}

// paced makes a getter that calls read at most once for each sample, and less often if it is slow
// or denied. What is unsupported is never read again, since on a vGPU each try writes to the
// kernel log. The name tells the call from all others.
func paced[T any](name string, read func(*Card) (T, error)) getter[T] {
	return pacedAt(pace{}, name, read)
}

// pacedAt is paced for a value that need not be read in each sample.
func pacedAt[T any](p pace, name string, read func(*Card) (T, error)) getter[T] {
	return func(s *Sampler) result[T] {
		h := s.calls[name]
		if h == nil {
			h = &callHistory{quickest: time.Hour}
			s.calls[name] = h
		}
		last, hasRun := h.last.(result[T])
		if hasRun && h.lastSample == s.samples {
			return last
		}
		if hasRun && s.card.Err() == nil && h.canReuse(p, s.samples, last.err) {
			last.age = time.Since(h.lastRun)
			return last
		}
		var r result[T]
		h.lastRun = time.Now()
		r.value, r.err = read(s.card)
		h.quickest = min(h.quickest, time.Since(h.lastRun))
		h.last = r
		h.isUnsupported = isUnsupported(r.err)
		h.lastSample = s.samples
		h.runs++
		return r
	}
}

func (h *callHistory) canReuse(p pace, sample int, err error) bool {
	age := time.Since(h.lastRun)
	isSlow := p != howeverSlow && p != everyOther && h.runs >= runsToJudge && h.quickest > slowCall
	switch {
	case h.isUnsupported:
		return true
	case errors.Is(err, errPending):
		return false
	case (isSlow || absenceOf(err) == api.Denied) && age < slowEvery:
		return true
	case isSlow && p != pace{} && age < min(slowShare*h.quickest, slowestEvery):
		return true
	case err != nil && p == hourly:
		p = minutely
	}
	return sample-h.lastSample < p.samples && age < p.limit
}
