package nvml

import (
	"time"

	"github.com/gpud/gpud/api"
)

const (
	// A call is slow if even its quickest run took this long, so that one bad moment does not count.
	slowCall    = time.Millisecond
	runsToJudge = 3
	slowEvery   = 30 * time.Second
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
	lastRun    time.Time
	lastSample int
	runs       int
	quickest   time.Duration
}

// isSteady names calls that are not slow, but together a third of a sample's cost, and whose answers hardly change.
func isSteady(name string) bool {
	return name == "nvmlDeviceGetEccMode" || name == "nvmlDeviceGetDisplayActive"
}

// paced makes a getter that calls read at most once for each sample, and less often if it is slow
// or denied. What is unsupported is never read again, since on a vGPU each try writes to the
// kernel log. The name tells the call from all others.
func paced[T any](name string, read func(*Card) (T, error)) getter[T] {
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
		if hasRun && s.card.Err() == nil && h.canReuse(name, last.err) {
			last.age = time.Since(h.lastRun)
			return last
		}
		var r result[T]
		h.lastRun = time.Now()
		r.value, r.err = read(s.card)
		h.quickest = min(h.quickest, time.Since(h.lastRun))
		h.last = r
		h.lastSample = s.samples
		h.runs++
		return r
	}
}

func (h *callHistory) canReuse(name string, err error) bool {
	isSlow := h.runs >= runsToJudge && h.quickest > slowCall || isSteady(name)
	absence := absenceOf(err)
	return absence == api.Unsupported || time.Since(h.lastRun) < slowEvery && (isSlow || absence == api.Denied)
}
