package mathref

import (
	"math"
	"testing"
)

// accepts reads Accepted's interval as a caller must.
func accepts(f Function, x Args, got float32) bool {
	lo, hi := f.Accepted(x)
	if isNaN(lo) {
		return isNaN(got)
	}
	return rank(lo) <= rank(got) && rank(got) <= rank(hi)
}

func withinBounds(f Function, x Args, got float32) bool {
	limit, absoluteLimit := f.Bounds()
	value, absolute := f.Error(x, got)
	if absolute {
		limit = absoluteLimit
	}
	return value <= limit
}

func forSeededInputs(t *testing.T, holds func(f Function, x Args) bool) {
	t.Helper()
	for id, f := range Functions() {
		for _, x := range f.Inputs(seeded(uint64(id)), 4096) {
			if !holds(f, x) {
				lo, hi := f.Accepted(x)
				t.Errorf("%s%v: reference %v, accepted [%v, %v]", f.Name, x[:f.Arity], f.reference(x), lo, hi)
				break
			}
		}
	}
}

func TestRoundedReferenceIsAccepted(t *testing.T) {
	forSeededInputs(t, func(f Function, x Args) bool {
		rounded := float32(f.reference(x))
		return accepts(f, x, rounded) && withinBounds(f, x, rounded)
	})
}

func TestNaNAndNumbersNeverStandInForEachOther(t *testing.T) {
	forSeededInputs(t, func(f Function, x Args) bool {
		wrong := []float32{nan32, -nan32}
		if math.IsNaN(f.reference(x)) {
			wrong = []float32{-infinity32, 0, 1, infinity32}
		}
		for _, got := range wrong {
			if value, _ := f.Error(x, got); accepts(f, x, got) || !math.IsInf(value, 1) {
				return false
			}
		}
		return true
	})
}

func TestAcceptedEndsExactlyWhereErrorPassesTheBound(t *testing.T) {
	forSeededInputs(t, func(f Function, x Args) bool {
		lo, hi := f.Accepted(x)
		if isNaN(lo) {
			return isNaN(hi)
		}
		return withinBounds(f, x, lo) && (lo == -infinity32 || !withinBounds(f, x, step(lo, -1))) &&
			withinBounds(f, x, hi) && (hi == infinity32 || !withinBounds(f, x, step(hi, 1)))
	})
}

func TestAcceptedIntervals(t *testing.T) {
	const largest = math.MaxFloat32
	inf, minus0 := infinity32, negativeZero32
	for _, c := range []struct {
		about, name string
		x           Args
		lo, hi      float32
	}{
		{"across a binade's edge", "expf", Args{0}, 1 - 3*0x1p-24, 1 + 3*0x1p-23},
		{"negative", "cbrtf", Args{-27}, -3 - 3*0x1p-22, -3 + 3*0x1p-22},
		{"subnormal", "exp2f", Args{-145}, 13 * minSubnormal, 19 * minSubnormal},
		{"zero of either sign", "sinpif", Args{1}, -2 * minSubnormal, 3 * minSubnormal},
		{"just overflowing", "exp2f", Args{128}, largest - 2*0x1p104, inf},
		{"almost overflowing", "hypotf", Args{largest, 0}, largest - 3*0x1p104, inf},
		{"pole", "logf", Args{0}, -inf, -inf},
		{"pole amid absolute bounds", "lgammaf", Args{-3}, inf, inf},
	} {
		f := named(t, c.name)
		// A fixed bound keeps these cases apart from the table's margins.
		f.bound.ulp, f.bound.margin = 2, 1
		if lo, hi := f.Accepted(c.x); !identical(lo, c.lo) || !identical(hi, c.hi) {
			t.Errorf("%s: %s%v accepts [%v, %v], want [%v, %v]", c.about, c.name, c.x[:f.Arity], lo, hi, c.lo, c.hi)
		}
	}

	for _, name := range []string{"fmaxf", "fminf"} {
		f := named(t, name)
		for _, x := range []Args{{0, 0}, {0, minus0}, {minus0, 0}, {minus0, minus0}} {
			if lo, hi := f.Accepted(x); !identical(lo, min(x[0], x[1])) || !identical(hi, max(x[0], x[1])) {
				t.Errorf("%s%v accepts [%v, %v], want just its arguments", name, x[:2], lo, hi)
			}
		}
	}
}

func TestExactFunctionsAcceptOneResult(t *testing.T) {
	for name, samples := range readSamples(t) {
		f := named(t, name)
		for _, s := range samples {
			if lo, hi := f.Accepted(s.x); s.exact && !identical(lo, hi) {
				t.Errorf("%s%v accepts [%v, %v]", name, s.x[:f.Arity], lo, hi)
			}
		}
	}
}

func TestWhereErrorsAreAbsolute(t *testing.T) {
	for _, c := range []struct {
		name          string
		inULP, beyond float32
	}{
		{"j0f", step(-8, 1), -8},
		{"j1f", step(8, -1), 8},
		{"y0f", step(8, -1), 8},
		{"y1f", step(8, -1), 8},
		{"lgammaf", -2.26, -2.27},
		{"lgammaf", -10.002, -10.0005},
	} {
		f := named(t, c.name)
		x := Args{c.inULP}
		if value, absolute := f.Error(x, step(float32(f.reference(x)), -5)); value != 5 || absolute {
			t.Errorf("%s(%v): Error = %v, %v, want 5 ULP", c.name, x[0], value, absolute)
		}
		x = Args{c.beyond}
		if value, absolute := f.Error(x, float32(f.reference(x)+0.25)); !(math.Abs(value-0.25) < 1e-6) || !absolute {
			t.Errorf("%s(%v): Error = %v, %v, want an absolute 0.25", c.name, x[0], value, absolute)
		}
	}
}
