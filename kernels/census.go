package kernels

import (
	"math"
	"math/bits"

	"github.com/gpud/gpud/internal/driver/cuda"
)

const (
	censusThreads = 256
	censusWarps   = censusThreads / warpSize
	recordBytes   = censusWarps * 2 * SealedBytes
)

// Census is work that every SM does once, each into its own slab of the output.
type Census struct {
	image, kernel string
	steps         int
	resultWords   int
	// more follows the arguments that all censuses take.
	more []byte

	Operands []byte
	// Answer covers the first of a slab's results, or none. Beyond that there is no
	// one right answer, but every SM must give the same.
	Answer func(GPU) Answer
}

type censusArgs struct {
	operands, slabs                  cuda.Ptr
	slabBytes, sharedBytes, steps, _ uint32
}

// SlabBytes is the size of one block's output.
func (c Census) SlabBytes() int {
	return recordBytes + 4*c.resultWords
}

// Launch asks for all of an SM's shared memory, so that blocks cannot pile up on one.
func (c Census) Launch(gpu GPU, out, operands cuda.Ptr) Launch {
	blocks, slab := gpu.SMs*max(1, gpu.SharedPerSM/gpu.SharedOptIn), c.SlabBytes()
	args := censusArgs{operands, out, uint32(slab), uint32(gpu.SharedOptIn), uint32(c.steps), 0}
	return Launch{
		image: c.image, kernel: c.kernel, threads: line(censusThreads), sharedBytes: gpu.SharedOptIn,
		args: append(bytesOf(args), c.more...), Blocks: blocks, OutputBytes: blocks * slab,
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
	for warp := range censusWarps {
		slot, slotOK := Unseal(data[2*warp*SealedBytes:])
		cycles, cyclesOK := Unseal(data[(2*warp+1)*SealedBytes:])
		if !slotOK || !cyclesOK {
			return Slab{}, false
		}
		schedulers |= 1 << (slot % 4)
		slab.Cycles = max(slab.Cycles, cycles)
	}
	slab.Results, slab.Schedulers = data[recordBytes:], bits.OnesCount(schedulers)
	return slab, true
}

// golden is an odd multiplier that spreads bits well.
const golden = 0x9e3779b1

// digest is the host's twin of Digest in census.cuh.
type digest uint32

func newDigests(n int) []digest {
	digests := make([]digest, n)
	for i := range digests {
		digests[i] = 1
	}
	return digests
}

func (d *digest) add(x uint32) {
	*d = digest((bits.RotateLeft32(uint32(*d), 13) + x) * golden)
}

func (d *digest) add64(x uint64) {
	d.add(uint32(x))
	d.add(uint32(x >> 32))
}

func (d *digest) addFloat32(x float64) {
	if math.IsNaN(x) {
		d.add(math.MaxUint32)
	} else {
		d.add(math.Float32bits(float32(x)))
	}
}

func (d *digest) addFloat64(x float64) {
	if math.IsNaN(x) {
		d.add64(math.MaxUint64)
	} else {
		d.add64(math.Float64bits(x))
	}
}

// eachThread is the answer when, for each of the results, thread i ends with the
// i-th digest, counting round.
func eachThread(results ...[]digest) Answer {
	want := NewArray(Int32, len(results)*censusThreads)
	for i := range want.Len() {
		digests := results[i/censusThreads]
		want.SetInt(i, int64(digests[i%len(digests)]))
	}
	return Exactly(want)
}

func always(answer Answer) func(GPU) Answer {
	return func(GPU) Answer { return answer }
}

// noAnswer leaves every result to the agreement of the SMs.
var noAnswer = always(Exactly(NewArray(Int32, 0)))
