package gemm

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/gpud/gpud/internal/driver/cublas"
	"github.com/gpud/gpud/internal/mathref/floats"
)

// Type is one way to multiply. Results have the accumulator's type, so no bit is rounded away.
type Type struct {
	Name string
	// MinArch is the first compute capability that has the type. Before it, the
	// library may run another in its place.
	MinArch int

	a, b, result element
	compute      cublas.Compute
	// largest bounds the integer operands, so that every sum is exact.
	largest int
}

// Types lists what is tested.
//
// Operands have random signs, and a sum has at most 4,096 terms and is added up 64 times.
// With operands up to 15 it stays 50 standard deviations under 2^24, where float32 starts
// to round. FP8 accumulates with only some 13 bits: with operands up to 3, one product's
// sum stays 30 deviations under that. The integer and float64 sums could not overflow at all.
var Types = []Type{
	{"float64", 0, float64s, float64s, float64s, cublas.ComputeFloat64, 127},
	{"float32", 0, float32s, float32s, float32s, cublas.ComputeFloat32, 15},
	{"tf32", 80, float32s, float32s, float32s, cublas.ComputeTF32, 15},
	{"float16", 0, float16s, float16s, float32s, cublas.ComputeFloat32, 15},
	{"bfloat16", 80, bfloat16s, bfloat16s, float32s, cublas.ComputeFloat32, 15},
	{"int8", 61, int8s, int8s, int32s, cublas.ComputeInt32, 63},
	{"e4m3", 89, e4m3s, e4m3s, float32s, cublas.ComputeFloat32, 3},
	// The library has no product of two e5m2 matrices. This one is a backward pass's.
	{"e5m2", 89, e5m2s, e4m3s, float32s, cublas.ComputeFloat32, 3},
}

// An element is the type of a matrix's entries.
type element struct {
	code  cublas.Type
	bytes int
	// format is zero for an integer type.
	format floats.Format
}

var (
	float64s  = element{cublas.Float64, 8, floats.Float64}
	float32s  = element{cublas.Float32, 4, floats.Float32}
	float16s  = element{cublas.Float16, 2, floats.Float16}
	bfloat16s = element{cublas.BFloat16, 2, floats.BFloat16}
	e4m3s     = element{cublas.E4M3, 1, floats.E4M3}
	e5m2s     = element{cublas.E5M2, 1, floats.E5M2}
	int8s     = element{code: cublas.Int8, bytes: 1}
	int32s    = element{code: cublas.Int32, bytes: 4}
)

func (e element) isInteger() bool {
	return e.format == floats.Format{}
}

// encode returns count elements as the GPU holds them.
func (e element) encode(count int, value func(i int) float64) []byte {
	data := make([]byte, 0, count*e.bytes+8)
	for i := range count {
		var bits uint64
		if e.isInteger() {
			bits = uint64(int64(value(i)))
		} else {
			bits = e.format.Bits(value(i))
		}
		data = binary.LittleEndian.AppendUint64(data, bits)[:len(data)+e.bytes]
	}
	return data
}

// random returns a value that uses all of the type's precision. The exponents lie
// close together, or the largest terms of a sum would hide the rest.
func (e element) random(rng *rand.Rand) float64 {
	if e.isInteger() {
		return float64(int8(rng.Uint32()))
	}
	return e.format.Random(rng, -3, 3)
}

// decode fills values from results of this type.
func (e element) decode(values []float64, data []byte) {
	switch e.code {
	case cublas.Float64:
		for i := range values {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
	case cublas.Int32:
		for i := range values {
			values[i] = float64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
	default:
		for i := range values {
			values[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		}
	}
}
