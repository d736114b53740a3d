package kernels

import "github.com/gpud/gpud/internal/driver/cuda"

// MixedTileBytes is what a block reads in each batch. It divides the memory that [PerSM.Reading] takes.
const MixedTileBytes = 16 * smThreads * packBytes

type patternedMemory struct {
	data    cuda.Ptr
	packs   int
	pattern Pattern
}

// Beside makes a tensor kernel run the scalar units between its batches, which it keeps short.
func (k PerSM) Beside(scalar ScalarOperands) PerSM {
	k.lengths.batch = min(k.lengths.batch, 32)
	k.ScalarOperands = scalar.data
	return k
}

// Reading makes a tensor kernel, or the mixed one, verify memory between its batches.
func (k PerSM) Reading(data cuda.Ptr, bytes int, pattern Pattern) PerSM {
	k.memory = patternedMemory{data, bytes / packBytes, pattern}
	return k
}

// BytesRead counts what a launch reads of that memory.
func (k PerSM) BytesRead(gpu GPU) float64 {
	if k.memory.data == 0 {
		return 0
	}
	batches := 1 + ceilDiv(k.Steps-k.lengths.firstBatch, k.lengths.batch)
	return float64(perSMBlocks(gpu) * batches * MixedTileBytes)
}
