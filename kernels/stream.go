package kernels

import "math/rand/v2"

// maxStreamSteps keeps a stream's exact accumulator below 2^23.
const maxStreamSteps = 1 << 19

// Stream holds the operands of ProductStream in tile.cuh.
type Stream struct {
	operands Array
	// first is the product of the first A and B.
	first []float64
}

// NewStream draws the operands.
func NewStream(rng *rand.Rand) Stream {
	const side, tile, firstB = 16, 256, 2
	operands := ArrayOf(Float16, 6*tile, func(i int) float64 {
		if i/tile == 0 || i/tile == firstB {
			return float64(rng.IntN(3) - 1)
		}
		return rng.NormFloat64()
	})
	values := valuesOf(operands)
	return Stream{operands, product(values[:tile], values[firstB*tile:][:tile], side)}
}

// StreamFLOP counts the operations that a GPU does in so many steps.
func StreamFLOP(gpu GPU, steps int) float64 {
	const productsPerStep, flopPerProduct = 8, 2 * 16 * 16 * 16
	return float64(gpu.SMs*censusWarps*productsPerStep*flopPerProduct) * float64(steps)
}

func (s Stream) exactDigests(steps int) []digest {
	lanes := newDigests(warpSize)
	for i, x := range s.first {
		lanes[i%warpSize].addFloat32(x * float64(steps))
	}
	return lanes
}

// Rate runs float16 products from registers, as fast as the tensor cores go.
func (s Stream) Rate(steps int) Census {
	return Census{
		image: "tensor", kernel: "tensor_rate", steps: steps, resultWords: 2 * censusThreads,
		Operands: s.operands.Data, Answer: always(eachThread(s.exactDigests(steps))),
	}
}
