package mathref

import (
	"math"
	"math/bits"
)

// angle is quarters * π/2 + rest. Only quarters mod 4 matters.
type angle struct {
	quarters int64
	rest     float64
}

func (a angle) sin() float64 {
	switch a.quarters & 3 {
	case 0:
		return math.Sin(a.rest)
	case 1:
		return math.Cos(a.rest)
	case 2:
		return -math.Sin(a.rest)
	}
	return -math.Cos(a.rest)
}

func (a angle) cos() float64 { return angle{a.quarters + 1, a.rest}.sin() }

func sin(x float64) float64 { return fromRadians(x).sin() }

func cos(x float64) float64 { return fromRadians(x).cos() }

func tan(x float64) float64 {
	a := fromRadians(x)
	return a.sin() / a.cos()
}

func sinPi(x float64) float64 {
	if y := fromHalfTurns(x).sin(); y != 0 {
		return y
	}
	return math.Copysign(0, x)
}

func cosPi(x float64) float64 {
	if y := fromHalfTurns(x).cos(); y != 0 {
		return y
	}
	return 0
}

func fromHalfTurns(x float64) angle {
	if !isFinite(x) {
		return angle{rest: math.NaN()}
	}
	x -= 2 * math.Trunc(x/2)
	quarters := math.Round(2 * x)
	return angle{int64(quarters), math.Pi * (x - quarters/2)}
}

// twoOverPi holds the first 256 bits of the fraction 2/π.
var twoOverPi = [...]uint64{0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561}

// fromRadians reduces huge arguments itself. Package math keeps 53 bits of the
// turn for them, which next to a zero of the sine leaves fewer than a float32 has.
func fromRadians(x float64) angle {
	if math.Abs(x) < 0x1p28 || !isFinite(x) {
		return angle{rest: x}
	}
	significand, exponent := decompose(x)

	// Earlier bits of 2/π only add whole turns.
	word, shift := (exponent-2)/64, (exponent-2)%64
	high := twoOverPi[word]<<shift | twoOverPi[word+1]>>(64-shift)
	low := twoOverPi[word+1]<<shift | twoOverPi[word+2]>>(64-shift)
	carry, _ := bits.Mul64(significand, low)

	turn := int64(significand*high + carry) // a whole turn is 2^64
	if x < 0 {
		turn = -turn
	}
	quarters := (turn + 1<<61) >> 62
	return angle{quarters, float64(turn-quarters<<62) * (2 * math.Pi * 0x1p-64)}
}
