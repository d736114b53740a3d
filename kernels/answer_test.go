package kernels

import (
	"math"
	"testing"
)

func one(t Type, x float64) Array {
	return ArrayOf(t, 1, func(int) float64 { return x })
}

func TestAnswersAdmitOnlyWhatIsClose(t *testing.T) {
	nan, inf, minusZero := math.NaN(), math.Inf(1), math.Copysign(0, -1)
	for _, kind := range []Type{Float16, BFloat16, Float32, Float64} {
		for _, c := range []struct {
			lo, hi, got float64
			right       bool
		}{
			{1, 2, 1, true}, {1, 2, 2, true}, {1, 2, 2.5, false}, {1, 2, -1.5, false},
			{-2, -1, -1.5, true}, {-2, -1, -3, false}, {-2, -1, -0.5, false}, {-1, 1, minusZero, true},
			{0, 0, minusZero, false}, {inf, inf, inf, true}, {inf, inf, -inf, false},
			{-inf, inf, nan, false}, {-inf, inf, math.Copysign(nan, -1), false},
			{nan, nan, math.Copysign(nan, -1), true}, {nan, nan, 1, false}, {nan, nan, inf, false},
		} {
			if err := Between(one(kind, c.lo), one(kind, c.hi)).Check(one(kind, c.got).Data); (err == nil) != c.right {
				t.Errorf("%v %+v: %v", kind, c, err)
			}
		}
	}
	for _, kind := range []Type{Int8, Uint8, Int32, Int64} {
		if Exactly(one(kind, -3)).Check(one(kind, -4).Data) == nil || Exactly(one(kind, -3)).Check(one(kind, -3).Data) != nil {
			t.Errorf("%v is not compared exactly", kind)
		}
	}
}

func TestPatternsAgreeWithTheirClosedForms(t *testing.T) {
	p, data := Pattern{Start: 1<<63 + 12345, Step: 0x9e3779b97f4a7c15}, make([]byte, 4096)
	p.Fill(data)
	if tally := p.From(1024).Verify(data[1024:]); tally != (Tally{Sum: p.From(1024).Sum(3072)}) {
		t.Errorf("%+v", tally)
	}
	if tally := p.Inverse().Verify(data); tally.BadWords != 512 || tally.Faults[7] != (Fault{56, math.MaxUint64}) {
		t.Errorf("the inverse does not differ in every bit: %+v", tally)
	}
}
