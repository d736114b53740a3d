package kernels

import "github.com/gpud/gpud/internal/driver/cuda"

// What each thread does in one step of a burn.
const burnPacks, burnProducts = 4, 8

// MaxBurnSteps is the most that one launch can verify.
const MaxBurnSteps = maxStreamSteps / burnProducts

// Burn runs tensor and float work while it reads a pattern back, round and round.
// The buffer must hold at least two tiles for each SM.
func (s Stream) Burn(steps int, data cuda.Ptr, bytes int, pattern Pattern) Census {
	return Census{
		image: "burn", kernel: "burn", steps: steps, resultWords: 3 * censusThreads,
		more: bytesOf(struct {
			data    cuda.Ptr
			packs   int
			pattern Pattern
		}{data, bytes / packBytes, pattern}),
		Operands: s.operands.Data,
		Answer: func(gpu GPU) Answer {
			soundPacks := []digest{digest(steps * burnPacks)}
			if gpu.Arch < 70 {
				return eachThread(soundPacks)
			}
			return eachThread(soundPacks, s.exactDigests(steps*burnProducts))
		},
	}
}

// BurnWork counts the tensor operations and the bytes read in so many steps.
func BurnWork(gpu GPU, steps int) (flop, bytes float64) {
	return StreamFLOP(gpu, steps*burnProducts), float64(gpu.SMs * censusThreads * burnPacks * packBytes * steps)
}
