package kernels

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/mathref/floats"
)

// TensorType is a data type that tensor cores multiply.
type TensorType struct {
	Name    string
	MinArch int

	stored Type
	// format is the precision that the instruction reads, and limit the largest
	// integer operand for which no sum is rounded, however few bits are carried.
	format floats.Format
	limit  int
	// An instruction multiplies rows × depth by depth × columns. A step adds up two.
	rows, columns, depth int
}

// TensorTypes lists them all. check-instructions.sh holds the images to this table.
var TensorTypes = []TensorType{
	{"float16", 70, Float16, floats.Float16, 511, 16, 16, 16},
	{"bfloat16", 80, BFloat16, floats.BFloat16, 255, 16, 16, 16},
	{"tf32", 80, Float32, floats.TF32, 511, 16, 16, 8},
	{"int8", 75, Int8, floats.Format{}, 127, 16, 16, 16},
	{"fp8", 89, fp8, floats.E4M3, 7, 16, 8, 32},
	{"float64", 80, Float64, floats.Float64, 1<<24 - 1, 8, 8, 4},
}

// Emulated reports whether the GPU runs this type's instruction as another type's.
func (t TensorType) Emulated(gpu GPU) bool {
	return t.stored == fp8 && gpu.Arch != 89 && gpu.Arch/10 != 12
}

const tensorSteps = 8

func (t TensorType) census(operand func(step int) float64) (Census, Array) {
	perStep := 2 * (t.rows + t.columns) * t.depth
	operands := ArrayOf(t.stored, tensorSteps*perStep, func(i int) float64 { return operand(i / perStep) })
	return Census{
		image: "tensor", kernel: "tensor_" + t.Name, steps: tensorSteps, resultWords: censusThreads,
		Operands: operands.Data, Answer: noAnswer,
	}, operands
}

// Exact multiplies integers, so that the host knows every bit of the result.
func (t TensorType) Exact(rng *rand.Rand) Census {
	c, operands := t.census(func(int) float64 { return float64(rng.IntN(2*t.limit+1) - t.limit) })
	values, lanes := valuesOf(operands), newDigests(warpSize)
	nextProduct := func() []float64 {
		a, b := values[:t.rows*t.depth], values[t.rows*t.depth:][:t.columns*t.depth]
		values = values[len(a)+len(b):]
		return product(a, b, t.depth)
	}
	for range tensorSteps {
		first := nextProduct()
		for i, x := range nextProduct() {
			x += first[i]
			switch d := &lanes[i%warpSize]; t.stored {
			case Int8:
				d.add(uint32(int32(x)))
			case Float64:
				d.addFloat64(x)
			default:
				d.addFloat32(x)
			}
		}
	}
	c.Answer = always(eachThread(lanes))
	return c
}

// FullRange multiplies values from subnormal to huge. How tensor cores round them is
// not documented, so only the SMs can judge each other.
func (t TensorType) FullRange(rng *rand.Rand) Census {
	f := t.format
	c, _ := t.census(func(step int) float64 {
		if t.stored.IsInteger() {
			return float64(int8(rng.Uint32()))
		}
		// The product of two operands stays within the accumulator's range, in all
		// but the first and last steps.
		lo, hi := f.MinExponent(), f.MaxExponent()
		if step > 0 && step < tensorSteps-1 && hi > floats.Float16.MaxExponent() {
			lo, hi = lo*3/4, hi*3/5
		}
		size := lo + (hi-lo)*step/(tensorSteps-1)
		return f.Random(rng, size-4, size+4)
	})
	return c
}

// product returns a × bᵀ, for matrices whose rows are depth long.
func product(a, b []float64, depth int) []float64 {
	columns := len(b) / depth
	out := make([]float64, len(a)/depth*columns)
	for i := range out {
		row, column := a[i/columns*depth:][:depth], b[i%columns*depth:][:depth]
		for k := range row {
			out[i] += row[k] * column[k]
		}
	}
	return out
}
