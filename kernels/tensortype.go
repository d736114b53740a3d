package kernels

import (
	"math"
	"math/rand/v2"

	"github.com/gpud/gpud/internal/mathref/floats"
)

// A tensorType is a data type that tensor cores multiply.
type tensorType struct {
	stored Type
	// format is the precision that the instruction reads.
	format floats.Format
	// limit is the largest integer operand for which no sum of a first batch is
	// rounded, however few bits the instruction carries.
	limit int
}

var (
	tensorFloat16  = tensorType{Float16, floats.Float16, 511}
	tensorBFloat16 = tensorType{BFloat16, floats.BFloat16, 255}
	tensorTF32     = tensorType{Float32, floats.TF32, 511}
	tensorInt8     = tensorType{Int8, floats.Format{}, 127}
	tensorE4M3     = tensorType{e4m3, floats.E4M3, 7}
	tensorE5M2     = tensorType{e5m2, floats.E5M2, 7}
	tensorFloat64  = tensorType{Float64, floats.Float64, 1<<24 - 1}
)

// integers draws a matrix whose products the host knows in every bit.
func (t tensorType) integers(rng *rand.Rand, rows, depth int) Array {
	return ArrayOf(t.stored, rows*depth, func(int) float64 { return float64(rng.IntN(2*t.limit+1) - t.limit) })
}

// sweptRows draws the rows from `first` on of a matrix whose `total` rows go through
// every exponent. Within a row the values are alike in size, so that each product counts.
func (t tensorType) sweptRows(rng *rand.Rand, first, rows, total, depth int) []byte {
	return t.randomRows(rng, rows, depth, func(row int) (lowest, highest int) {
		return ladder(t.format, first+row, total), ladder(t.format, first+row+1, total)
	})
}

// partnerRows draws rows to multiply swept ones by. They take the results through every
// exponent that the type can reach, with few of them past the accumulator's range.
func (t tensorType) partnerRows(rng *rand.Rand, rows, depth int) []byte {
	return t.randomRows(rng, rows, depth, func(int) (int, int) {
		lowest, highest := t.format.MinExponent(), t.format.MaxExponent()
		if highest > floats.Float16.MaxExponent() {
			lowest, highest = -8-highest/32, -1
		}
		exponent := lowest + rng.IntN(highest-lowest+1)
		return exponent, exponent + 1
	})
}

func (t tensorType) randomRows(rng *rand.Rand, rows, depth int, exponents func(row int) (lowest, highest int)) []byte {
	if t.stored.IsInteger() {
		return randomBytes(rng, rows*depth)
	}
	matrix := NewArray(t.stored, rows*depth)
	for row := range rows {
		lowest, highest := exponents(row)
		for i := row * depth; i < (row+1)*depth; i++ {
			random := rng.Uint64()
			// Bits 52 to 62 are in no type's sign or fraction.
			exponent := lowest + int(random>>52&0x7ff)*(highest-lowest+1)>>11
			matrix.SetInt(i, int64(t.encode(exponent, random)))
		}
	}
	return matrix.Data
}

func (t tensorType) encode(exponent int, random uint64) uint64 {
	bits := t.format.Encode(exponent, random)
	switch {
	case t == tensorTF32:
		return bits << 13
	case t == tensorE4M3 && exponent > t.format.MaxExponent():
		// The binade that e4m3 has in place of infinity. Its largest encoding is NaN.
		return bits&^1 | 0x78
	}
	return bits
}

// checksum adds up the bits of sums as the accumulator holds them.
func (t tensorType) checksum(sums []float64) (checksum uint32) {
	for _, x := range sums {
		switch t.stored {
		case Int8:
			checksum += uint32(int32(x))
		case Float64:
			checksum += wordSum(math.Float64bits(x))
		default:
			checksum += math.Float32bits(float32(x))
		}
	}
	return checksum
}

// productOfRows multiplies a matrix's first aRows rows by the rest.
func productOfRows(matrix Array, aRows, depth int) []float64 {
	values := valuesOf(matrix)
	return product(values[:aRows*depth], values[aRows*depth:], depth)
}

// product returns a × bᵀ, for matrices whose rows are depth long. b's rows come in fours.
func product(a, b []float64, depth int) []float64 {
	columns := len(b) / depth
	out := make([]float64, len(a)/depth*columns)
	for i := 0; i < len(out); i += 4 {
		row := a[i/columns*depth:][:depth]
		four := b[i%columns*depth:]
		b0, b1, b2, b3 := four[:depth], four[depth:][:depth], four[2*depth:][:depth], four[3*depth:][:depth]
		// Four independent sums run three times as fast as one.
		var s0, s1, s2, s3 float64
		for k, x := range row {
			s0 += x * b0[k]
			s1 += x * b1[k]
			s2 += x * b2[k]
			s3 += x * b3[k]
		}
		out[i], out[i+1], out[i+2], out[i+3] = s0, s1, s2, s3
	}
	return out
}
