// Package floats rounds to the floating-point formats that GPUs compute in.
package floats

import (
	"math"
	"math/rand/v2"
)

// Format is a binary format with subnormals, which rounds to nearest even.
type Format struct {
	exponentBits, fractionBits int
}

// The formats. E4M3 has one more binade on a GPU, in place of infinity; below
// 256 the two agree.
var (
	E4M3     = Format{4, 3}
	E5M2     = Format{5, 2}
	Float16  = Format{5, 10}
	BFloat16 = Format{8, 7}
	TF32     = Format{8, 10}
	Float32  = Format{8, 23}
	Float64  = Format{11, 52}
)

// MaxExponent is that of the largest finite value. The smallest normal one has 1 - MaxExponent.
func (f Format) MaxExponent() int {
	return 1<<(f.exponentBits-1) - 1
}

// MinExponent is that of the smallest subnormal value.
func (f Format) MinExponent() int {
	return 1 - f.MaxExponent() - f.fractionBits
}

// Epsilon is the distance from 1 to the next value.
func (f Format) Epsilon() float64 {
	return powerOfTwo(-f.fractionBits)
}

// SmallestNormal is the least value that has full precision.
func (f Format) SmallestNormal() float64 {
	return powerOfTwo(1 - f.MaxExponent())
}

func (f Format) sign() uint64     { return 1 << (f.exponentBits + f.fractionBits) }
func (f Format) infinity() uint64 { return (1<<f.exponentBits - 1) << f.fractionBits }

// Bits rounds x and returns its encoding.
func (f Format) Bits(x float64) uint64 {
	switch f {
	case Float64:
		return math.Float64bits(x)
	case Float32:
		return uint64(math.Float32bits(float32(x)))
	}
	bias := f.MaxExponent()
	exponent := max(int(math.Float64bits(x)>>52&0x7ff)-1023, 1-bias)
	bits := f.infinity()
	switch {
	case math.IsNaN(x):
		return f.sign() - 1
	case exponent <= bias:
		// The leading one, and any carry from rounding, add to the exponent's field.
		significand := math.RoundToEven(math.Abs(x) * powerOfTwo(f.fractionBits-exponent))
		bits = uint64(exponent+bias-1)<<f.fractionBits + uint64(significand)
	}
	if math.Signbit(x) {
		bits |= f.sign()
	}
	return bits
}

// Value decodes the low bits of an encoding.
func (f Format) Value(bits uint64) float64 {
	switch f {
	case Float64:
		return math.Float64frombits(bits)
	case Float32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	size := bits & (f.sign() - 1)
	x := math.Inf(1)
	switch {
	case size > f.infinity():
		return math.NaN()
	case size < f.infinity():
		field := max(int(size>>f.fractionBits), 1)
		x = float64(int(size)-(field-1)<<f.fractionBits) * powerOfTwo(field-f.MaxExponent()-f.fractionBits)
	}
	if bits&f.sign() != 0 {
		return -x
	}
	return x
}

// Round returns the nearest value of the format.
func (f Format) Round(x float64) float64 {
	return f.Value(f.Bits(x))
}

// FMA returns a × b + c, all values of the format, rounded once.
func (f Format) FMA(a, b, c float64) float64 {
	if f == Float64 {
		return math.FMA(a, b, c)
	}
	// The product is exact. Where the sum is not, its last bit is made odd, which
	// keeps the second rounding from falling on a false tie.
	product := a * b
	sum := product + c
	part := sum - product
	lost := (product - (sum - part)) + (c - part)
	if lost != 0 && !math.IsNaN(lost) && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return f.Round(sum)
}

// Random returns a finite value of either sign, whose exponent is drawn evenly
// from lo to hi, as far as the format reaches.
func (f Format) Random(rng *rand.Rand, lo, hi int) float64 {
	exponent := min(max(lo+rng.IntN(hi-lo+1), f.MinExponent()), f.MaxExponent())
	bits := rng.Uint64()
	significand := 1 + float64(bits>>(64-f.fractionBits))*f.Epsilon()
	if bits&1 != 0 {
		significand = -significand
	}
	return f.Round(math.Ldexp(significand, exponent))
}

// Encode returns the encoding of a value with this exponent, as far as the format
// reaches. Its sign and fraction come from the random bits.
func (f Format) Encode(exponent int, random uint64) uint64 {
	field := min(max(exponent, f.MinExponent()), f.MaxExponent()) + f.MaxExponent()
	sign := random >> 63 * f.sign()
	fraction := random & (1<<f.fractionBits - 1)
	if field < 1 {
		return sign | (1<<f.fractionBits|fraction)>>(1-field)
	}
	return sign | uint64(field)<<f.fractionBits | fraction
}

// Specials returns the values at which arithmetic changes its behaviour.
func (f Format) Specials() []float64 {
	largest, smallest := f.Value(f.infinity()-1), f.Value(1)
	return []float64{
		0, math.Copysign(0, -1), 1, -1, math.Inf(1), math.Inf(-1), math.NaN(),
		largest, -largest, smallest, -smallest, f.SmallestNormal(), -f.SmallestNormal(),
	}
}

func powerOfTwo(exponent int) float64 {
	return math.Float64frombits(uint64(exponent+1023) << 52)
}
