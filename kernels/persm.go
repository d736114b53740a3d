package kernels

import (
	"math/bits"

	"github.com/gpud/gpud/internal/driver/cuda"
)

const (
	smThreads   = 256
	smWarps     = smThreads / warpSize
	recordBytes = smWarps * 2 * SealedBytes
)

// PerSM is a kernel that does the same work on every SM, each into its own slab of the output.
type PerSM struct {
	image, kernel string
	resultWords   int
	// extraThreads do no more than feed the others.
	extraThreads int
	// noShared leaves the shared memory's room to L1. An idle GPU still spreads the blocks.
	noShared bool
	// scratchBytes, if set, gives the global memory that each block works in.
	scratchBytes func(GPU) int
	constants    *constants
	memory       patternedMemory
	lengths      lengths
	// stepOperations counts the results that one SM verifies in a step.
	stepOperations func(GPU) int

	Operands, ScalarOperands []byte
	// Link, if set, completes a copy of the operands once their address is known.
	Link func(gpu GPU, operands []byte, at PerSMBuffers) error

	// Sustained says that Steps may be raised, and Salt changed, with no effect on the answer.
	Sustained bool
	Steps     int
	Salt      uint32
	// Answer covers the first of a slab's results, or none. Beyond that there is no
	// one right answer, but every SM must give the same.
	Answer func(GPU) Answer
}

// PerSMBuffers holds the device addresses of a launch.
type PerSMBuffers struct {
	Operands, ScalarOperands, Out, Scratch cuda.Ptr
}

type perSMArgs struct {
	operands, slabs, scratch               cuda.Ptr
	slabBytes, sharedBytes, scratchBytes   uint32
	steps, firstSteps, batchSteps, salt, _ uint32
	scalarOperands                         cuda.Ptr
	memory                                 patternedMemory
}

// Operations counts the results that one launch verifies. A tensor product counts its FLOP.
func (k PerSM) Operations(gpu GPU) float64 {
	return float64(perSMBlocks(gpu)*k.stepOperations(gpu)) * float64(k.Steps)
}

// perSMBlocks is more than the SMs only where a block cannot take all of an SM's shared memory.
func perSMBlocks(gpu GPU) int {
	return gpu.SMs * max(1, gpu.SharedPerSM/gpu.SharedOptIn)
}

// Launch asks for all of an SM's shared memory, so that blocks cannot pile up on one.
func (k PerSM) Launch(gpu GPU, at PerSMBuffers) Launch {
	blocks := perSMBlocks(gpu)
	slab := recordBytes + 4*k.resultWords
	args := perSMArgs{
		operands: at.Operands, slabs: at.Out, scratch: at.Scratch, slabBytes: uint32(slab),
		steps: uint32(k.Steps), firstSteps: uint32(k.lengths.firstBatch), batchSteps: uint32(k.lengths.batch),
		salt: k.Salt, memory: k.memory,
	}
	if !k.noShared {
		args.sharedBytes = uint32(gpu.SharedOptIn)
	}
	if k.scratchBytes != nil {
		args.scratchBytes = uint32(k.scratchBytes(gpu))
	}
	if k.ScalarOperands != nil {
		args.scalarOperands = at.ScalarOperands
	}
	return Launch{
		image: k.image, kernel: k.kernel, threads: line(smThreads + k.extraThreads), sharedBytes: int(args.sharedBytes),
		args: bytesOf(args), constants: k.constants,
		Blocks: blocks, OutputBytes: blocks * slab, ScratchBytes: blocks * int(args.scratchBytes),
		Writer: func(offset int) int {
			if offset%slab < recordBytes {
				return NoOneBlock
			}
			return offset / slab
		},
	}
}

// Slab is one block's output.
type Slab struct {
	Results []byte
	// Schedulers counts those of the SM's four that ran a warp.
	Schedulers int
	// Cycles is the most that any warp timed.
	Cycles int
}

// ReadSlab reports false unless every warp signed the slab.
func ReadSlab(data []byte) (slab Slab, ok bool) {
	var schedulers uint
	for warp := range smWarps {
		slot, slotOK := Unseal(data[2*warp*SealedBytes:])
		cycles, cyclesOK := Unseal(data[(2*warp+1)*SealedBytes:])
		if !slotOK || !cyclesOK {
			return Slab{}, false
		}
		schedulers |= 1 << (slot % 4)
		slab.Cycles = max(slab.Cycles, cycles)
	}
	slab.Results = data[recordBytes:]
	slab.Schedulers = bits.OnesCount(schedulers)
	return slab, true
}
