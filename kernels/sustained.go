package kernels

import (
	"math/bits"
	"math/rand/v2"
)

// lengths are in steps. The fewest take a kernel through each kind of operand or
// pattern once, and the host knows the first batch.
type lengths struct {
	fewest, firstBatch, batch int
}

// sustained plans a kernel that is built on sustained.cuh.
func sustained(rng *rand.Rand, image, kernel string, l lengths, stepOperations func(GPU) int) PerSM {
	return PerSM{
		image: image, kernel: kernel, resultWords: 2 * smWarps, stepOperations: stepOperations, lengths: l,
		Sustained: true, Steps: l.fewest, Salt: rng.Uint32(), Answer: noAnswer,
	}
}

func nextRandom(x uint32) uint32 {
	return x*golden + 1
}

// warpChecksums holds what each warp's first batch adds up to.
type warpChecksums [smWarps]uint32

// checksumsOf takes each thread's checksum from a digest that it fills.
func checksumsOf(fill func(thread int, d *digest)) (sums warpChecksums) {
	for thread := range smThreads {
		d := digest(1)
		fill(thread, &d)
		sums[thread/warpSize] += uint32(d)
	}
	return sums
}

func (s warpChecksums) answer() Answer {
	return Exactly(Array{Int32, bytesOf(s)})
}

// inEveryWarp is the answer when each warp's lanes end with these digests.
func inEveryWarp(lanes []digest) Answer {
	return checksumsOf(func(thread int, d *digest) { *d = lanes[thread%warpSize] }).answer()
}

func foldWord(checksum, word uint32) uint32 {
	return bits.RotateLeft32(checksum, 1) + word
}

// wordSum adds up the halves of a result, as word_sum does.
func wordSum(x uint64) uint32 {
	return uint32(x) + uint32(x>>32)
}

// randomBytes returns so many, a multiple of eight.
func randomBytes(rng *rand.Rand, n int) []byte {
	data := make([]byte, 0, n)
	for len(data) < n {
		data = order.AppendUint64(data, rng.Uint64())
	}
	return data
}

// StepsOfTwoBatches takes a sustained kernel through its first batch and one of full length.
func (k PerSM) StepsOfTwoBatches() int {
	return k.lengths.firstBatch + k.lengths.batch
}
