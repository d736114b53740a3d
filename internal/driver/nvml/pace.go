package nvml

import (
	"time"

	"github.com/gpud/gpud/api"
)

const (
	// A getter is slow if even its quickest run took this long, so that one bad moment does not count.
	slowCall    = time.Millisecond
	runsToJudge = 3
	slowEvery   = 30 * time.Second
)

// An answer is what a getter last said.
type answer[T any] struct {
	value T
	err   error
	// age is zero if it was asked just now.
	age time.Duration
}

// A getter remembers how one question to the driver has gone.
type getter struct {
	last     any
	asked    time.Time
	runs     int
	quickest time.Duration
}

// isSteady names getters that are not slow, but together a third of a sample's cost, and whose answers hardly change.
func isSteady(name string) bool {
	return name == "nvmlDeviceGetEccMode" || name == "nvmlDeviceGetDisplayActive"
}

// paced asks a question, unless its last answer will do. What is unsupported is never
// asked again, since on a vGPU each asking writes to the kernel log.
func paced[T any](s *Sampler, name string, ask func() (T, error)) answer[T] {
	g := s.getters[name]
	if g == nil {
		g = &getter{quickest: time.Hour}
		s.getters[name] = g
	}
	if last, ok := g.last.(answer[T]); ok && s.card.Err() == nil {
		last.age = time.Since(g.asked)
		slow := g.runs >= runsToJudge && g.quickest > slowCall || isSteady(name)
		switch absence := absenceOf(last.err); {
		case absence == api.Unsupported, last.age < slowEvery && (slow || absence == api.Denied):
			return last
		}
	}
	var a answer[T]
	g.asked = time.Now()
	a.value, a.err = ask()
	g.last, g.runs, g.quickest = a, g.runs+1, min(g.quickest, time.Since(g.asked))
	return a
}
