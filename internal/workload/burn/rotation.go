package burn

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/kernels"
)

// A rotation goes through a burn's phases, on operands that are drawn anew meanwhile.
type rotation struct {
	phases []kernels.BurnPhase
	pacers []harness.Pacer
	// drawn receives the next operands. The GPU never waits for them.
	drawn    chan []kernels.BurnPhase
	draw     func() []kernels.BurnPhase
	launches int
}

func newRotation(rng *rand.Rand, gpu kernels.GPU) *rotation {
	r := &rotation{drawn: make(chan []kernels.BurnPhase, 1)}
	r.draw = func() []kernels.BurnPhase { return kernels.BurnPhases(rng, gpu) }
	r.phases = r.draw()
	r.pacers = make([]harness.Pacer, len(r.phases))
	go func() { r.drawn <- r.draw() }()
	return r
}

// isAtStart reports whether the next phase is the first.
func (r *rotation) isAtStart() bool {
	return r.launches%len(r.phases) == 0
}

func (r *rotation) next() (kernels.BurnPhase, *harness.Pacer) {
	if r.isAtStart() && r.launches > 0 {
		select {
		case r.phases = <-r.drawn:
			go func() { r.drawn <- r.draw() }()
		default:
		}
	}
	i := r.launches % len(r.phases)
	r.launches++
	return r.phases[i], &r.pacers[i]
}
