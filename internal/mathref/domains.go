package mathref

import (
	"math"
	"math/rand/v2"
)

// domain says where a function is worth testing.
type domain struct {
	draw  func(*rand.Rand) Args
	edges []float32 // single arguments, tried with both their neighbours
	cases []Args
}

// span draws from lo to hi, from the smaller scales that uniform draws would
// miss, and from around the edges.
func span(lo, hi float32, edges ...float32) *domain {
	return &domain{edges: edges, draw: func(rng *rand.Rand) Args {
		x := uniform(rng, lo, hi)
		switch choice := rng.IntN(4); {
		case choice == 0 && len(edges) > 0:
			x = near(rng, edges[rng.IntN(len(edges))])
		case choice == 1 && lo <= 0:
			x *= logUniform(rng, 0x1p-14, 1)
		}
		return Args{x}
	}}
}

func radians() *domain {
	const (
		slowReductionFrom = 105615            // where CUDA changes its method
		nearestToAQuarter = 16367173 * 0x1p72 // 1.6e-9 from a multiple of π/2
	)
	return &domain{
		edges: bothSigns(math.Pi/4, math.Pi/2, math.Pi, 2*math.Pi, slowReductionFrom, nearestToAQuarter, 2*nearestToAQuarter),
		draw: func(rng *rand.Rand) Args {
			x := logUniform(rng, 0x1p-8, 0x1p20)
			if rng.IntN(4) == 0 {
				x = near(rng, float32(math.Pi/2*math.Ceil(float64(x))))
			}
			return Args{eitherSign(rng, x)}
		},
	}
}

func halfTurns() *domain {
	return &domain{edges: bothSigns(0.25, 0.5, 1, 1.5, 2, 0x1p22, 0x1p23, 0x1p24, 0x1p30), draw: drawWithFraction}
}

func roundings() *domain {
	return &domain{edges: bothSigns(0.5, 1, 1.5, 2.5, 0x1p22+0.5, 0x1p23), draw: drawWithFraction}
}

// drawWithFraction stays below 2^23, from where every float32 is an integer,
// and often lands by a multiple of one half.
func drawWithFraction(rng *rand.Rand) Args {
	x := logUniform(rng, 0x1p-4, 0x1p23)
	if rng.IntN(4) == 0 {
		x = near(rng, float32(math.Ceil(2*float64(x))/2))
	}
	return Args{eitherSign(rng, x)}
}

// similarSizes draws arguments of any scale, close enough for each to matter.
func similarSizes() *domain {
	return &domain{draw: func(rng *rand.Rand) (x Args) {
		scale := logUniform(rng, minSubnormal, math.MaxFloat32)
		for i := range x {
			x[i] = eitherSign(rng, scale*logUniform(rng, 0x1p-4, 1))
		}
		return x
	}}
}

func multiplyAdds() *domain {
	return &domain{
		cases: []Args{
			// Rounding to float64 first would make ties of these.
			{1 + 0x1p-12, 1 + 0x1p-12, 0x1p-80},
			{1 + 0x1p-23, 1.5, -0x1p-80},
			{0x1p-75 + 0x1p-98, 0x1p-75 - 0x1p-98, 0x1p-127 + minSubnormal},
			// The product alone overflows, or underflows to a signed zero.
			{math.MaxFloat32, 2, -math.MaxFloat32},
			{-minSubnormal, minSubnormal, 0},
			{2, 3, -6},
		},
		draw: func(rng *rand.Rand) Args {
			x := eitherSign(rng, logUniform(rng, 0x1p-70, 0x1p64))
			y := eitherSign(rng, logUniform(rng, 0x1p-70, 0x1p64))
			if rng.IntN(2) == 0 {
				return Args{x, y, near(rng, -x*y)} // cancellation exposes the product's low half
			}
			return Args{x, y, eitherSign(rng, x*y*logUniform(rng, 0x1p-26, 0x1p8))}
		},
	}
}

func remainders() *domain {
	return &domain{
		cases: []Args{{3, 2}, {5, 2}, {-5, 2}, {7, -2}, {-6, 3}, {3 * minSubnormal, 2 * minSubnormal}, {math.MaxFloat32, 11 * minSubnormal}},
		draw: func(rng *rand.Rand) Args {
			y := logUniform(rng, minSubnormal, 0x1p98)
			return Args{eitherSign(rng, y*logUniform(rng, 0.25, 0x1p29)), eitherSign(rng, y)}
		},
	}
}

func powers() *domain {
	return &domain{
		cases: []Args{
			{2, 127}, {2, 128}, {2, -149}, {2, -150}, {-2, 127}, {-2, 129}, {-2, -149}, {-8, 1.0 / 3},
			{-1, 0x1p24 - 1}, {-1, 0x1p24}, {negativeZero32, -2}, {-infinity32, 2}, {-infinity32, -2},
			{1 + 0x1p-23, 7e8}, {1 - 0x1p-24, 1.4e9},
		},
		draw: drawPower,
	}
}

// drawPower picks the result's exponent first: independent arguments nearly
// always overflow or underflow.
func drawPower(rng *rand.Rand) Args {
	x := logUniform(rng, 0x1p-20, 0x1p20)
	if rng.IntN(4) == 0 {
		x = near(rng, 1)
	}
	y := float64(uniform(rng, -151, 129)) / log2(float64(x))
	if rng.IntN(4) == 0 {
		return Args{-x, float32(math.Round(y))}
	}
	return Args{x, float32(y)}
}
