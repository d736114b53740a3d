package kernels

import (
	"math"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// Elementwise is an operation on each element of one array, or of two.
type Elementwise uint32

// The elementwise operations. Those from Add on take two arrays.
const (
	ReLU Elementwise = iota
	Abs
	Tanh
	HardTanh
	Sigmoid
	Softplus
	Add
	Subtract
	Multiply
	Divide
)

// Elementwises lists them all, and TransformTypes what they take.
var (
	Elementwises   = []Elementwise{ReLU, Abs, Tanh, HardTanh, Sigmoid, Softplus, Add, Subtract, Multiply, Divide}
	TransformTypes = []Type{Float32, Float64}
)

func (e Elementwise) String() string {
	return [...]string{"relu", "abs", "tanh", "hardtanh", "sigmoid", "softplus", "add", "subtract", "multiply", "divide"}[e]
}

// IsBinary reports whether the operation reads a second array.
func (e Elementwise) IsBinary() bool {
	return e >= Add
}

const (
	transformThreads   = 128
	transformTileBytes = transformThreads * 2 * packBytes
)

// Transform applies e to count elements. The output may be either input.
func Transform(e Elementwise, t Type, out, a, b cuda.Ptr, count int) Launch {
	return Launch{
		image: "transform", kernel: "transform_" + t.name, threads: line(transformThreads),
		args: bytesOf(struct {
			a, b, out cuda.Ptr
			count     int
			operation Elementwise
			_         uint32
		}{a: a, b: b, out: out, count: count, operation: e}),
		Blocks: ceilDiv(packsOf(out, count*t.size)*packBytes, transformTileBytes), OutputBytes: count * t.size,
		Writer: func(offset int) int { return (offset + int(out%packBytes)) / transformTileBytes },
	}
}

// TransformAnswer is exact but for tanh, sigmoid and softplus, which may be 8 ULP
// off, or flush a subnormal result.
func TransformAnswer(e Elementwise, a, b Array) Answer {
	format := a.Type.Format
	return near(a.Type, a.Len(), func(i int) (want, slack float64) {
		var y float64
		if e.IsBinary() {
			y = b.At(i)
		}
		want = e.apply(a.At(i), y)
		if e == Tanh || e == Sigmoid || e == Softplus {
			slack = 8*format.Epsilon()*math.Abs(want) + format.SmallestNormal()
		}
		return want, slack
	})
}

// apply may serve float32 too: one operation rounded twice is still rounded right.
func (e Elementwise) apply(x, y float64) float64 {
	switch e {
	case ReLU:
		if x < 0 {
			return 0
		}
		return x
	case Abs:
		return math.Abs(x)
	case Tanh:
		return math.Tanh(x)
	case HardTanh:
		return max(-1, min(1, x))
	case Sigmoid:
		return 1 / (1 + math.Exp(-x))
	case Softplus:
		return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x)))
	case Add:
		return x + y
	case Subtract:
		return x - y
	case Multiply:
		return x * y
	default:
		return x / y
	}
}

// Tolerance admits got if |got − want| ≤ Absolute + Relative × |want|. Two NaNs
// are equal, and so are like infinities; a lone one is close to nothing.
type Tolerance struct {
	Absolute, Relative float64
}

// NoMismatch stands for the first mismatch when there is none.
const NoMismatch = math.MaxInt64

// Equals compares two arrays on the device. The output starts with two int64s:
// how many elements differ, and the index of the first.
func Equals(gpu GPU, t Type, out, got, want cuda.Ptr, count int, tolerance Tolerance, tickets cuda.Ptr) Launch {
	blocks := resident(gpu, transformThreads, ceilDiv(packsOf(got, count*t.size), transformThreads))
	return Launch{
		image: "transform", kernel: "equals_" + t.name, threads: line(transformThreads),
		args: bytesOf(struct {
			got, want    cuda.Ptr
			count        int
			tolerance    Tolerance
			out, tickets cuda.Ptr
		}{got, want, count, tolerance, out, tickets}),
		Blocks: blocks, OutputBytes: 16 * (1 + blocks),
		Writer: func(offset int) int {
			if offset < 16 {
				return NoOneBlock
			}
			return (offset/8 - 2) % blocks
		},
	}
}

// EqualsAnswer makes the same comparison on the host.
func EqualsAnswer(got, want Array, tolerance Tolerance) Answer {
	f := got.Type.Format
	count := int64(0)
	first := int64(NoMismatch)
	for i := got.Len() - 1; i >= 0; i-- {
		g, w := got.At(i), want.At(i)
		allowed := f.FMA(f.Round(tolerance.Relative), math.Abs(w), f.Round(tolerance.Absolute))
		same := g == w || math.IsNaN(g) && math.IsNaN(w)
		within := !math.IsInf(g, 0) && !math.IsInf(w, 0) && f.Round(math.Abs(g-w)) <= allowed
		if !same && !within {
			count++
			first = int64(i)
		}
	}
	result := NewArray(Int64, 2)
	result.SetInt(0, count)
	result.SetInt(1, first)
	return Exactly(result)
}
