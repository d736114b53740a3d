package kernels

import (
	"math"
	"math/bits"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// SoftmaxTypes lists the pairs of input and output types.
var SoftmaxTypes = [][2]Type{
	{Float64, Float64}, {Float32, Float32}, {Float16, Float16}, {BFloat16, BFloat16}, {Float16, Float32}, {BFloat16, Float32},
}

// Softmax is a softmax, or log-softmax, over each row of a matrix.
type Softmax struct {
	In, Out   Type
	Logarithm bool
	// Columns must be from 1 to 2^31.
	Rows, Columns int
}

const (
	softmaxPacks     = 4
	warpPathThreads  = 128
	blockPathThreads = 512
	longPathThreads  = 1024
	// The long path's own reductions take this much shared memory.
	longPathStaticShared = 512
)

// Path names where a row is kept: "warp", "block" or "long".
func (s Softmax) Path(in cuda.Ptr) string {
	switch threads := ceilDiv(s.packs(in), softmaxPacks); {
	case threads <= warpSize:
		return "warp"
	case threads <= blockPathThreads:
		return "block"
	default:
		return "long"
	}
}

// packs is the most that any row touches.
func (s Softmax) packs(in cuda.Ptr) int {
	rowBytes := s.Columns * s.In.size
	if rowBytes%packBytes == 0 {
		return packsOf(in, rowBytes)
	}
	return ceilDiv(rowBytes+packBytes-s.In.size, packBytes)
}

// Launch plans the path that suits the row's length. It may run in place.
func (s Softmax) Launch(gpu GPU, out, in cuda.Ptr) Launch {
	path := s.Path(in)
	packs := s.packs(in)
	threads := ceilDiv(packs, softmaxPacks)
	rowsPerBlock := 1
	laneBits := 0
	cachedPacks := 0
	switch path {
	case "warp":
		laneBits = bits.Len(uint(threads - 1))
		threads, rowsPerBlock = warpPathThreads, warpPathThreads>>laneBits
	case "long":
		// Loads in flight need room in L1, which is what shared memory leaves.
		cache, most := gpu.SharedPerSM*5/6/packBytes, longPathThreads
		// Where most of two rows fits an SM, one can be read while the other is written.
		if packs <= cache*3/4 {
			cache, most = cache/2, most/2
		}
		cachedPacks = min(packs, cache, (gpu.SharedOptIn-longPathStaticShared)/packBytes)
		threads = ceilDiv(threads, ceilDiv(threads, most))
	}
	rowBytes := s.Columns * s.Out.size
	return Launch{
		image: "softmax", kernel: "softmax_" + path + "_" + s.In.name + "_" + s.Out.name,
		threads: line(ceilDiv(threads, warpSize) * warpSize), sharedBytes: cachedPacks * packBytes,
		args: bytesOf(struct {
			in, out                                   cuda.Ptr
			rows                                      int
			columns, logarithm, laneBits, cachedPacks uint32
		}{in, out, s.Rows, uint32(s.Columns), flag(s.Logarithm), uint32(laneBits), uint32(cachedPacks)}),
		Blocks: ceilDiv(s.Rows, rowsPerBlock), OutputBytes: s.Rows * rowBytes, Writer: inSlabs(rowsPerBlock * rowBytes),
	}
}

// Answer covers as many rows as in holds. It allows for the accumulator's rounding
// in the sum, which a thread makes a pack at a time, and in the exponent.
func (s Softmax) Answer(in Array) Answer {
	wide := s.In.Wide().Format
	epsilon := wide.Epsilon()
	flushed := wide.SmallestNormal()
	sumError := epsilon * float64(32+s.Columns/1024)

	shifted, weights := make([]float64, s.Columns), make([]float64, s.Columns)
	var sum, logSum float64
	return near(s.Out, in.Len(), func(i int) (want, slack float64) {
		column := i % s.Columns
		if column == 0 {
			sum = weigh(in.Slice(i, i+s.Columns), shifted, weights)
			logSum = math.Log(sum)
		}
		if s.Logarithm {
			want = shifted[column] - logSum
			return want, sumError + 4*epsilon*math.Abs(want)
		}
		want = weights[column] / sum
		if want == 0 {
			return 0, flushed
		}
		return want, want*(sumError-4*epsilon*shifted[column]) + flushed
	})
}

// weigh fills in each element's distance below the row's peak, and e to that
// power, whose sum it returns. As in PyTorch, a NaN, a +Inf or a row that is all
// -Inf makes the sum NaN.
func weigh(row Array, shifted, weights []float64) float64 {
	peak := math.Inf(-1)
	for i := range shifted {
		shifted[i] = row.At(i)
		peak = max(peak, shifted[i])
	}
	var sum compensated
	for i := range shifted {
		shifted[i] -= peak
		weights[i] = math.Exp(shifted[i])
		sum.add(weights[i])
	}
	return sum.value()
}
