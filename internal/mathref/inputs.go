package mathref

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Inputs returns exactly n argument lists: special values first, then draws
// from rng. Any n from 512 up holds all the special values and 200 draws or more.
//
// A quarter of the draws are uniform bit patterns. Most of those saturate a
// function, so the rest come from where its result varies.
func (f Function) Inputs(rng *rand.Rand, n int) []Args {
	inputs := f.appendSpecials(make([]Args, 0, n))
	for len(inputs) < n {
		draw := f.domain.draw
		if len(inputs)%4 == 0 {
			draw = drawBitPatterns
		}
		x := draw(rng)
		clear(x[f.Arity:])
		inputs = append(inputs, x)
	}
	return inputs[:n]
}

func (f Function) appendSpecials(inputs []Args) []Args {
	const largest, maxSubnormal = math.MaxFloat32, minNormal - minSubnormal
	switch f.Arity {
	case 1:
		inputs = appendGrid(inputs, 1, bothSigns(0, infinity32, nan32, minSubnormal, maxSubnormal, minNormal, largest,
			0x1p-64, 0x1p-24, 0.5, 1, 1.5, 2, 3, 0x1p23, 0x1p24, 0x1p31, 0x1p64)...)
	case 2:
		inputs = appendGrid(inputs, 2, append(bothSigns(0, infinity32, minSubnormal, largest, 0.5, 1, 3), nan32)...)
		inputs = appendGrid(inputs, 2, maxSubnormal, minNormal, -2, 2)
	case 3:
		inputs = appendGrid(inputs, 3, 0, negativeZero32, infinity32, -infinity32, nan32, -1.5)
		inputs = appendGrid(inputs, 3, minSubnormal, -minNormal, largest)
	case 4:
		inputs = appendGrid(inputs, 4, negativeZero32, -infinity32, nan32)
		inputs = appendGrid(inputs, 4, 0, minSubnormal, -largest)
		inputs = appendGrid(inputs, 4, 1, infinity32)
	}
	for _, edge := range f.domain.edges {
		inputs = appendGrid(inputs, 1, step(edge, -1), edge, step(edge, 1))
	}
	return append(inputs, f.domain.cases...)
}

// appendGrid appends every way to fill arity arguments from values.
func appendGrid(inputs []Args, arity int, values ...float32) []Args {
	count := 1
	for range arity {
		count *= len(values)
	}
	for digits := range count {
		var x Args
		for i := range arity {
			x[i] = values[digits%len(values)]
			digits /= len(values)
		}
		inputs = append(inputs, x)
	}
	return inputs
}

func bothSigns(values ...float32) []float32 {
	both := slices.Clone(values)
	for _, v := range values {
		both = append(both, -v)
	}
	return both
}

// drawBitPatterns makes NaNs quiet: C leaves open what a signalling one does
// to fmaxf, hypotf or powf, and libraries differ.
func drawBitPatterns(rng *rand.Rand) (x Args) {
	for i := range x {
		bits := rng.Uint32()
		if bits&^signBit > infinityBits {
			bits |= quietBit
		}
		x[i] = math.Float32frombits(bits)
	}
	return x
}

func uniform(rng *rand.Rand, lo, hi float32) float32 {
	// The inner conversion stops arm64 from fusing, which would change what a seed draws.
	return float32(float64(lo) + float64(float64(hi-lo)*rng.Float64()))
}

// logUniform gives every binade between two values of one sign the same weight.
func logUniform(rng *rand.Rand, lo, hi float32) float32 {
	return unrank(rank(lo) + rng.Int64N(rank(hi)-rank(lo)+1))
}

// near lands anywhere from on x to a binade away, favouring no scale.
func near(rng *rand.Rand, x float32) float32 {
	reach := int64(1) << rng.IntN(significandBits)
	return step(x, rng.Int64N(2*reach+1)-reach)
}

func eitherSign(rng *rand.Rand, x float32) float32 {
	return math.Float32frombits(math.Float32bits(x) ^ rng.Uint32()&signBit)
}
