package kernels

import (
	"math/big"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/mathref"
)

const mathThreads = 256

// Math applies the function with the given place in [mathref.Functions] to count
// sets of arguments, which [MathArguments] lays out.
func Math(function int, out, in cuda.Ptr, count int) Launch {
	return Launch{
		image: "math", kernel: "math_apply", threads: line(mathThreads),
		args: bytesOf(struct {
			in, out     cuda.Ptr
			count       int
			function, _ uint32
		}{in, out, count, uint32(function), 0}),
		Blocks: ceilDiv(count, mathThreads), OutputBytes: 4 * count, Writer: inSlabs(4 * mathThreads),
	}
}

// MathArguments returns the input of [Math].
func MathArguments(inputs []mathref.Args) Array {
	return ArrayOf(Float32, 4*len(inputs), func(i int) float64 { return float64(inputs[i/4][i%4]) })
}

// MathAnswer admits the errors that mathref allows the function.
func MathAnswer(f mathref.Function, inputs []mathref.Args) Answer {
	lo, hi := NewArray(Float32, len(inputs)), NewArray(Float32, len(inputs))
	for i, x := range inputs {
		least, most := f.Accepted(x)
		lo.Set(i, float64(least))
		hi.Set(i, float64(most))
	}
	return Between(lo, hi)
}

// MathSweep gives a checksum for each block of a function's results, on inputs
// first to first + count of all 2^32. Count is a power of two, 1024 or more.
func MathSweep(function int, out cuda.Ptr, first, count int) Launch {
	blocks := min(count/mathThreads/4, 4096)
	return Launch{
		image: "math", kernel: "math_sweep", threads: line(mathThreads),
		args: bytesOf(struct {
			out                       cuda.Ptr
			first, steps, function, _ uint32
		}{out, uint32(first), uint32(count / mathThreads / blocks), uint32(function), 0}),
		Blocks: blocks, OutputBytes: 8 * blocks, Writer: inSlabs(8),
	}
}

// FloorDivide divides int32 or int64 elements, rounding towards minus infinity.
// No quotient may be undefined or overflow.
func FloorDivide(t Type, out, a, b cuda.Ptr, count int) Launch {
	return Launch{
		image: "math", kernel: "floor_divide_" + t.name, threads: line(mathThreads),
		args: bytesOf(struct {
			a, b, out cuda.Ptr
			count     int
		}{a, b, out, count}),
		Blocks: ceilDiv(count, mathThreads), OutputBytes: count * t.size, Writer: inSlabs(mathThreads * t.size),
	}
}

// FloorDivideAnswer takes another road than the kernel: Euclidean division, which
// is the floor for a positive divisor.
func FloorDivideAnswer(a, b Array) Answer {
	want := NewArray(a.Type, a.Len())
	var x, y big.Int
	for i := range want.Len() {
		x.SetInt64(a.Int(i))
		if y.SetInt64(b.Int(i)).Sign() < 0 {
			x.Neg(&x)
			y.Neg(&y)
		}
		want.SetInt(i, x.Div(&x, &y).Int64())
	}
	return Exactly(want)
}
