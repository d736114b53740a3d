package mathref

import "math"

// Every reference takes float32 values widened to float64, and many rely on
// that: the product of two is exact and cannot overflow, so it also makes no
// difference whether the compiler fuses it with a sum. One float64 sum,
// quotient or square root still rounds to the right float32.

func divide(x, y float64) float64 { return x / y }

// positiveDifference differs from math.Dim for equal infinities.
func positiveDifference(x, y float64) float64 {
	if x <= y {
		return 0
	}
	return x - y
}

func maxNumber(x, y float64) float64 {
	if x < y || math.IsNaN(x) {
		return y
	}
	return x
}

func minNumber(x, y float64) float64 {
	if x > y || math.IsNaN(x) {
		return y
	}
	return x
}

// nextAfter differs from math.Nextafter32 for zeros of opposite signs.
func nextAfter(x, y float64) float64 {
	if x == y {
		return y
	}
	return float64(math.Nextafter32(float32(x), float32(y)))
}

// truncatedRemainder is math.Mod, closing the gap between the exponents by 40
// bits a step instead of one.
func truncatedRemainder(x, y float64) float64 {
	if !isFinite(x) || y == 0 || math.IsNaN(y) {
		return math.NaN()
	}
	if math.Abs(x) < math.Abs(y) {
		return x
	}
	const stride = 64 - significandBits
	rest, xExponent := decompose(x)
	divisor, yExponent := decompose(y)
	for gap := xExponent - yExponent; gap >= 0; gap -= stride {
		rest = (rest << min(gap, stride)) % divisor
	}
	return math.Copysign(math.Ldexp(float64(rest), yExponent), x)
}

// nearestRemainder first reduces by 2y, which keeps the quotient's parity for
// ties and leaves math.Remainder only its last step.
func nearestRemainder(x, y float64) float64 {
	return math.Remainder(truncatedRemainder(x, 2*y), y)
}

// decompose writes a finite |x| as significand * 2^exponent.
func decompose(x float64) (significand uint64, exponent int) {
	fraction, exponent := math.Frexp(math.Abs(x))
	return uint64(fraction * (1 << significandBits)), exponent - significandBits
}
