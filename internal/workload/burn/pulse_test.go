package burn

import (
	"slices"
	"testing"
	"time"
)

func TestPulsesAlternateThroughEveryPeriod(t *testing.T) {
	now := time.Unix(1_800_000_000, 123_456)
	_, left := pulseAt(now)
	now = now.Add(left)

	var periods []time.Duration
	for end := now.Add(time.Minute); now.Before(end); {
		loaded, length := pulseAt(now)
		// A process that looks later sees the same edge.
		if stillLoaded, rest := pulseAt(now.Add(length / 3)); stillLoaded != loaded || rest != length-length/3 {
			t.Fatalf("at %v: %v for %v, then %v for %v", now, loaded, length, stillLoaded, rest)
		}
		now = now.Add(length)
		if next, _ := pulseAt(now); next == loaded {
			t.Fatalf("nothing changes at %v", now)
		}
		periods = append(periods, 2*length)
	}
	slices.Sort(periods)
	if got := slices.Compact(periods); !slices.Equal(got, slices.Sorted(slices.Values(pulsePeriods))) {
		t.Errorf("the periods are %v", got)
	}
}
