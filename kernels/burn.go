package kernels

import "math/rand/v2"

// BurnPhase is one launch of a burn's rotation.
type BurnPhase struct {
	Name   string
	Kernel PerSM
	// Mixed says that the scalar units work too, and that the kernel can read memory.
	Mixed bool
}

// BurnPhases goes through the types of the fastest path that the GPU has. Every draw for
// one GPU has the same phases in the same order, and float16 comes first.
func BurnPhases(rng *rand.Rand, gpu GPU) (phases []BurnPhase) {
	scalar := DrawScalarOperands(rng)
	if gpu.Arch < 70 {
		return []BurnPhase{{Mixed, scalar.mixed(rng), true}}
	}
	draw := mmaParts
	if missingHopper(gpu) == "" {
		draw = hopperParts
	}
	for _, part := range draw(rng) {
		switch kernel := part.Kernels[0]; {
		case part.Missing(gpu) != "":
		case part.Name == "float64": // most cards have too little of it to draw power
		case part.Name == WGMMABFloat16, part.Name == TiledProduct: // as a training step runs them
			phases = append(phases, BurnPhase{part.Name, kernel, false})
		default:
			phases = append(phases, BurnPhase{part.Name, kernel.Beside(scalar), true})
		}
	}
	return phases
}
