package floats

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestKnownEncodings(t *testing.T) {
	for _, c := range []struct {
		format Format
		x      float64
		bits   uint64
	}{
		{Float16, 1, 0x3c00}, {Float16, -2, 0xc000}, {Float16, 65504, 0x7bff}, {Float16, 65519.9, 0x7bff}, {Float16, 65520, 0x7c00},
		{Float16, 0x1p-24, 1}, {Float16, 0x1p-25, 0}, {Float16, 0x1.8p-24, 2}, {Float16, math.Copysign(0, -1), 0x8000},
		{BFloat16, 1, 0x3f80}, {BFloat16, math.Pi, 0x4049}, {BFloat16, math.Inf(-1), 0xff80}, {BFloat16, 0x1p-133, 1},
		{E4M3, 1, 0x38}, {E4M3, -7, 0xce}, {E4M3, 0x1p-9, 1},
	} {
		if got := c.format.Bits(c.x); got != c.bits {
			t.Errorf("%v of %v is %#x, want %#x", c.format, c.x, got, c.bits)
		}
	}
}

func TestEveryHalfRoundTripsAndTiesGoToEven(t *testing.T) {
	for _, f := range []Format{Float16, BFloat16} {
		for bits := range f.infinity() - 1 {
			x, next := f.Value(bits), f.Value(bits+1)
			middle := (x + next) / 2
			if f.Bits(x) != bits || f.Bits(middle) != bits+bits&1 || f.Bits(math.Nextafter(middle, 0)) != bits {
				t.Fatalf("%v at %#x", f, bits)
			}
		}
		if !math.IsNaN(f.Round(math.NaN())) {
			t.Errorf("%v loses a NaN", f)
		}
	}
}

func TestFMARoundsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	// The product lies on a tie, which an addend too small for float64 must break.
	cases := [][3]float64{{1 + 0x1p-12, 1 + 0x1p-12, 0x1p-100}, {1 + 0x1p-12, 1 + 0x1p-12, -0x1p-100}}
	for range 20000 {
		cases = append(cases, [3]float64{Float32.Random(rng, -80, 60), Float32.Random(rng, -80, 60), Float32.Random(rng, -149, 60)})
	}
	for _, c := range cases {
		exact := new(big.Float).SetPrec(1000).Mul(big.NewFloat(c[0]), big.NewFloat(c[1]))
		want, _ := exact.Add(exact, big.NewFloat(c[2])).Float32()
		if got := Float32.FMA(c[0], c[1], c[2]); got != float64(want) {
			t.Fatalf("%x gives %x, want %x", c, got, want)
		}
	}
}

func TestEncodeGivesEveryExponentAndBothSigns(t *testing.T) {
	for _, f := range []Format{E4M3, E5M2, Float16, BFloat16, Float32, Float64} {
		for exponent := f.MinExponent() - 2; exponent <= f.MaxExponent()+2; exponent++ {
			want := min(max(exponent, f.MinExponent()), f.MaxExponent())
			for _, random := range []uint64{0, math.MaxUint64} {
				x := f.Value(f.Encode(exponent, random))
				if math.Ilogb(x) != want || math.Signbit(x) != (random != 0) {
					t.Fatalf("%v with exponent %d gave %v", f, exponent, x)
				}
			}
		}
	}
}
