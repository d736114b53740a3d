package mathref

import "math"

func exp10(x float64) float64 { return math.Exp(x * math.Ln10) }

// log2 avoids math.Log2, which cancels just above 1.
func log2(x float64) float64 { return math.Log(x) * math.Log2E }

// pow leaves only the special cases to math.Pow, whose repeated squaring loses
// as many bits as y has before the point.
func pow(x, y float64) float64 {
	if x == 0 || !isFinite(x) || !isFinite(y) {
		return math.Pow(x, y)
	}
	if x < 0 && y != math.Trunc(y) {
		return math.NaN()
	}
	magnitude := math.Exp(y * math.Log(math.Abs(x)))
	if x < 0 && y/2 != math.Trunc(y/2) {
		return -magnitude
	}
	return magnitude
}

func reciprocalSqrt(x float64) float64 { return 1 / math.Sqrt(x) }

func reciprocalCbrt(x float64) float64 { return 1 / math.Cbrt(x) }

// The norms inherit from math.Hypot that an infinity outweighs a NaN.

func norm3(x, y, z float64) float64 { return math.Hypot(math.Hypot(x, y), z) }

func norm4(x, y, z, w float64) float64 { return math.Hypot(norm3(x, y, z), w) }

func reciprocalHypot(x, y float64) float64 { return 1 / math.Hypot(x, y) }

func reciprocalNorm3(x, y, z float64) float64 { return 1 / norm3(x, y, z) }

func reciprocalNorm4(x, y, z, w float64) float64 { return 1 / norm4(x, y, z, w) }
