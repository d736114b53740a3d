package kernels

import (
	"math"
	"math/rand/v2"
)

// storage describes a kernel that writes the pattern of storage.cuh and reads it back.
type storage struct {
	image, kernel string
	// Each step of the first batch is a pass of its own, which is read back so many times.
	lengths lengths
	reads   int
	packs   func(GPU) int
}

func (s storage) plan(rng *rand.Rand) PerSM {
	k := sustained(rng, s.image, s.kernel, s.lengths, func(gpu GPU) int { return s.reads * s.packs(gpu) * packBytes / 4 })
	seed := rng.Uint32()
	k.Operands = bytesOf(seed)
	k.Answer = func(gpu GPU) Answer {
		packs := s.packs(gpu)
		return checksumsOf(func(thread int, d *digest) {
			for pass := range s.lengths.firstBatch {
				var sum uint32
				for i := thread; i < packs; i += smThreads {
					sum = foldWord(sum, packChecksum(seed, pass, packs-1-i))
				}
				for range s.reads {
					d.add(sum)
				}
			}
		}).answer()
	}
	return k
}

// packChecksum adds up one pack of the first or the second pass.
func packChecksum(seed uint32, pass, pack int) (sum uint32) {
	flip := uint32(pass) * math.MaxUint32
	for word := range 4 {
		sum += (seed + uint32(4*pack+word)*golden) ^ flip
	}
	return sum
}
