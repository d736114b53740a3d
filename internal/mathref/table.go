package mathref

import (
	"math"

	"github.com/gpud/gpud/internal/mathref/floats"
)

// Functions returns the 64 functions. An index is the kernel's function id.
//
// Each ulp is the CUDA C++ Programming Guide's figure. NVIDIA finds those by
// testing and does not guarantee them, hence the margins. Edges are where a
// function has a zero or a pole, or where its result turns subnormal, zero,
// constant or infinite.
func Functions() []Function {
	exact := bound{}
	extremum := bound{eitherZero: true}
	bessel := bound{ulp: 9, margin: 7, absolute: 2.2e-6, absoluteMargin: 2.2e-6, isAbsolute: besselTail}
	// The guide gives no figure among lgammaf's zeros below -2. There it is the
	// difference of two terms of up to 16, whose ULP is 1e-6.
	logGamma := bound{ulp: 6, margin: 4, absoluteMargin: 2e-5, isAbsolute: amongLgammaZeros}

	return []Function{
		unary("acosf", bound{ulp: 2, margin: 2}, math.Acos, span(-1, 1, -1, 1)),
		unary("acoshf", bound{ulp: 4, margin: 3}, math.Acosh, span(1, 100, 1)),
		unary("asinf", bound{ulp: 2, margin: 2}, math.Asin, span(-1, 1, -1, 1)),
		unary("asinhf", bound{ulp: 3, margin: 2}, math.Asinh, span(-100, 100)),
		binary("atan2f", bound{ulp: 3, margin: 2}, math.Atan2, similarSizes()),
		unary("atanf", bound{ulp: 2, margin: 2}, math.Atan, span(-20, 20, -1, 1)),
		unary("atanhf", bound{ulp: 3, margin: 2}, math.Atanh, span(-1, 1, -1, 1)),
		unary("cbrtf", bound{ulp: 1, margin: 2}, math.Cbrt, span(-1000, 1000, -8, 27)),
		unary("ceilf", exact, math.Ceil, roundings()),
		binary("copysignf", exact, math.Copysign, similarSizes()),
		unary("cosf", bound{ulp: 2, margin: 2}, cos, radians()),
		unary("coshf", bound{ulp: 2, margin: 2}, math.Cosh, span(-90, 90, -89.415985, 88.72284, 89.415985)),
		unary("cospif", bound{ulp: 1, margin: 2}, cosPi, halfTurns()),
		unary("cyl_bessel_i0f", bound{ulp: 6, margin: 4}, besselI0, span(-92, 92, -91.900764, 88.72284, 91.900764)),
		unary("cyl_bessel_i1f", bound{ulp: 6, margin: 4}, besselI1, span(-92, 92, -91.906265, 88.72284, 91.906265)),
		unary("erfcf", bound{ulp: 4, margin: 3}, math.Erfc, span(-4, 10.1, -3.8325069, 9.194549, 10.054195)),
		unary("erfcinvf", bound{ulp: 4, margin: 3}, erfcInverse, span(0, 2, 0, 1, 2)),
		unary("erfcxf", bound{ulp: 4, margin: 3}, erfcScaled, span(-9.4, 30, -9.382414, 4.8e37)),
		unary("erff", bound{ulp: 2, margin: 2}, math.Erf, span(-4, 4, -3.9192059, 3.9192059)),
		unary("erfinvf", bound{ulp: 2, margin: 2}, math.Erfinv, span(-1, 1, -1, 1)),
		unary("exp10f", bound{ulp: 2, margin: 2}, exp10, span(-46, 39, -45.1545, -37.92978, 38.53184)),
		unary("exp2f", bound{ulp: 2, margin: 2}, math.Exp2, span(-151, 129, -150, -126, 128)),
		unary("expf", bound{ulp: 2, margin: 2}, math.Exp, span(-104, 89, -103.97208, -87.33655, 88.72284)),
		unary("expm1f", bound{ulp: 1, margin: 2}, math.Expm1, span(-18, 89, -17.32868, 88.72284)),
		unary("fabsf", exact, math.Abs, span(-1000, 1000)),
		binary("fdimf", exact, positiveDifference, similarSizes()),
		// IEEE division, as the kernels are built without fast-math.
		binary("fdividef", exact, divide, similarSizes()),
		unary("floorf", exact, math.Floor, roundings()),
		ternary("fmaf", exact, floats.Float32.FMA, multiplyAdds()),
		binary("fmaxf", extremum, maxNumber, similarSizes()),
		binary("fminf", extremum, minNumber, similarSizes()),
		binary("fmodf", exact, truncatedRemainder, remainders()),
		binary("hypotf", bound{ulp: 3, margin: 2}, math.Hypot, similarSizes()),
		unary("j0f", bessel, math.J0, span(-16, 16, -2.40482556, 2.40482556, 5.52007811, 8)),
		unary("j1f", bessel, besselJ1, span(-16, 16, -3.83170597, 3.83170597, 7.01558667, 8)),
		unary("lgammaf", logGamma, lgamma,
			span(-20, 40, -10.001, -3.95529428, -3.14358089, -3, -2.74768265, -2.45702474, -2.264, -1, 1, 2, 4.085e36)),
		unary("log10f", bound{ulp: 2, margin: 2}, math.Log10, span(0, 1000, 0, 1, 10)),
		unary("log1pf", bound{ulp: 1, margin: 2}, math.Log1p, span(-1, 10, -1)),
		unary("log2f", bound{ulp: 1, margin: 2}, log2, span(0, 1000, 0, 1, 2)),
		unary("logbf", exact, math.Logb, span(-1000, 1000, 0, 1, minNormal)),
		unary("logf", bound{ulp: 1, margin: 2}, math.Log, span(0, 1000, 0, 1, math.E)),
		binary("nextafterf", exact, nextAfter, similarSizes()),
		ternary("norm3df", bound{ulp: 3, margin: 2}, norm3, similarSizes()),
		quaternary("norm4df", bound{ulp: 3, margin: 2}, norm4, similarSizes()),
		unary("normcdff", bound{ulp: 5, margin: 3}, normalCDF, span(-14.2, 6, -14.170185, -12.949953, 5.419983)),
		unary("normcdfinvf", bound{ulp: 5, margin: 3}, normalQuantile, span(0, 1, 0, 0.5, 1)),
		binary("powf", bound{ulp: 4, margin: 4}, pow, powers()),
		unary("rcbrtf", bound{ulp: 1, margin: 2}, reciprocalCbrt, span(-1000, 1000, -8, 27)),
		binary("remainderf", exact, nearestRemainder, remainders()),
		binary("rhypotf", bound{ulp: 2, margin: 2}, reciprocalHypot, similarSizes()),
		ternary("rnorm3df", bound{ulp: 2, margin: 2}, reciprocalNorm3, similarSizes()),
		quaternary("rnorm4df", bound{ulp: 2, margin: 2}, reciprocalNorm4, similarSizes()),
		unary("roundf", exact, math.Round, roundings()),
		unary("rsqrtf", bound{ulp: 2, margin: 2}, reciprocalSqrt, span(0, 1000, 0, 4)),
		unary("sinf", bound{ulp: 2, margin: 2}, sin, radians()),
		unary("sinhf", bound{ulp: 3, margin: 2}, math.Sinh, span(-90, 90, -89.415985, 88.72284, 89.415985)),
		unary("sinpif", bound{ulp: 1, margin: 2}, sinPi, halfTurns()),
		unary("sqrtf", exact, math.Sqrt, span(0, 1000, 0, 4)),
		unary("tanf", bound{ulp: 4, margin: 3}, tan, radians()),
		unary("tanhf", bound{ulp: 2, margin: 2}, math.Tanh, span(-10, 10, -9.010913, 9.010913)),
		unary("tgammaf", bound{ulp: 5, margin: 6}, math.Gamma, span(-43, 36, -42, -41, -38, -34, -2, -1, 35.0401)),
		unary("truncf", exact, math.Trunc, roundings()),
		unary("y0f", bessel, math.Y0, span(0, 16, 0, 0.893576966, 3.95767842, 7.08605106, 8)),
		unary("y1f", bessel, math.Y1, span(0, 16, 1.870857e-39, 2.19714133, 5.42968104, 8)),
	}
}

func besselTail(x float32) bool { return x <= -8 || x >= 8 }

func amongLgammaZeros(x float32) bool { return x >= -10.001 && x <= -2.264 }
