package mathref

import "math"

const (
	minSubnormal = 0x1p-149
	minNormal    = 0x1p-126

	significandBits = 24

	signBit      = 1 << 31
	infinityBits = 0x7f800000
	quietBit     = 1 << 22
)

var (
	negativeZero32 = math.Float32frombits(signBit)
	infinity32     = math.Float32frombits(infinityBits)
	nan32          = math.Float32frombits(infinityBits | quietBit)
)

// rank numbers the float32 values in order, with -0 at -1 and +0 at 0.
func rank(x float32) int64 {
	bits := math.Float32bits(x)
	if bits&signBit != 0 {
		return -1 - int64(bits&^signBit)
	}
	return int64(bits)
}

// unrank inverts rank, stopping at the infinities.
func unrank(r int64) float32 {
	if r < 0 {
		return math.Float32frombits(signBit | uint32(min(-1-r, infinityBits)))
	}
	return math.Float32frombits(uint32(min(r, infinityBits)))
}

func step(x float32, ulps int64) float32 { return unrank(rank(x) + ulps) }

func roundUp(x float64) float32 {
	nearest := float32(x)
	if float64(nearest) < x {
		return step(nearest, 1)
	}
	return nearest
}

func roundDown(x float64) float32 { return -roundUp(-x) }

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
