package nvml

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpud/gpud/api"
)

func TestActivityIsAsOldAsItsCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sampled time.Time
		counters := pacedAt(everyOther, "counters", func(*Card) (struct{}, error) {
			sampled = time.Now()
			return struct{}{}, nil
		})
		// Every other time, this falls between two samples of the counters.
		means := pacedAt(halfMinutely, "means", func(*Card) (activities, error) { return activities{ended: sampled}, nil })
		read := overLastInterval(counters, means)
		s := NewSampler(&Card{}, api.Identity{})
		for range 40 {
			s.samples++
			if r := read(s); r.age != time.Since(r.value.ended) {
				t.Fatalf("sample %d: the age is %v, of counters that are %v old", s.samples, r.age, time.Since(r.value.ended))
			}
			time.Sleep(2 * time.Second)
		}
	})
}
