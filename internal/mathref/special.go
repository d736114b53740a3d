package mathref

import "math"

const (
	// From here on the asymptotic series reach float64 precision before they diverge.
	asymptoticFrom = 25
	negligible     = 0x1p-54
)

// erfcScaled is exp(x²) erfc(x).
func erfcScaled(x float64) float64 {
	if x < asymptoticFrom {
		return math.Exp(x*x) * math.Erfc(x)
	}
	sum, term := 1.0, 1.0
	for odd := 1.0; math.Abs(term) > negligible; odd += 2 {
		term *= -odd / (2 * x * x)
		sum += term
	}
	return sum / (x * math.SqrtPi)
}

// erfcInverse uses math.Erfcinv only while its first step, 1-x, is exact.
func erfcInverse(x float64) float64 {
	if x < 0 {
		return math.NaN()
	}
	if inTail := x > 0 && x < 0x1p-29; !inTail {
		return math.Erfcinv(x)
	}
	// Newton's method on log erfc, from the first term of its asymptotic series.
	logX := math.Log(x)
	y := math.Sqrt(-logX - math.Log(-math.Pi*logX)/2)
	for range 2 {
		erfc := math.Erfc(y)
		y += (math.Log(erfc) - logX) * erfc * math.Exp(y*y) * (math.SqrtPi / 2)
	}
	return y
}

func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func normalQuantile(p float64) float64 { return -math.Sqrt2 * erfcInverse(2*p) }

// lgamma differs from math.Lgamma at -Inf.
func lgamma(x float64) float64 {
	if math.IsInf(x, -1) {
		return math.Inf(1)
	}
	y, _ := math.Lgamma(x)
	return y
}

// besselJ1 keeps the sign that math.J1 drops at -0 and -Inf.
func besselJ1(x float64) float64 { return math.Copysign(1, x) * math.J1(math.Abs(x)) }

func besselI0(x float64) float64 { return besselI(0, math.Abs(x)) }

func besselI1(x float64) float64 { return math.Copysign(besselI(1, math.Abs(x)), x) }

// besselI is the modified Bessel function of order 0 or 1, for x >= 0.
func besselI(order, x float64) float64 {
	if !isFinite(x) {
		return x
	}
	sum, term := 1.0, 1.0
	if x >= asymptoticFrom {
		for k := 1.0; math.Abs(term) > negligible; k++ {
			term *= ((2*k-1)*(2*k-1) - 4*order*order) / (8 * k * x)
			sum += term
		}
		return sum * math.Exp(x) / math.Sqrt(2*math.Pi*x)
	}
	for k := 1.0; term > sum*negligible; k++ {
		term *= x * x / (4 * k * (k + order))
		sum += term
	}
	if order == 1 {
		return sum * x / 2
	}
	return sum
}
