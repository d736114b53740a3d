package harness

import (
	"testing"

	"github.com/gpud/gpud/kernels"
)

func TestAStallOfTheHostIsNotTakenForWork(t *testing.T) {
	var p Pacer
	for i, launch := range []struct {
		steps, cycles int
		seconds, want float64
	}{
		{1, 5000, 0.006, 0.0001},        // the first launch is held to its cycles
		{50, 100_000, 0.00006, 0.00006}, // a sound one stands
		{200, 400_000, 0.006, 0.00048},  // a later one is held to the pace before it
		{2000, 4_000_000, 0.003, 0.003}, // a lower clock stands
	} {
		k := PerSM{PerSM: kernels.PerSM{Sustained: true, Steps: launch.steps}}
		got := p.Record(k, Vote{Seconds: launch.seconds, Cycles: map[int]int{0: launch.cycles}})
		if got < 0.999*launch.want || got > 1.001*launch.want {
			t.Errorf("launch %d counts %v s, want %v", i, got, launch.want)
		}
	}
}
