package mathref

import "math"

// bound says how far a result may be from the reference: the documented
// figure plus a margin. The zero bound admits one result only.
type bound struct {
	ulp, margin int64

	// Where isAbsolute holds for the first argument, these replace the above.
	absolute, absoluteMargin float64
	isAbsolute               func(x float32) bool

	// eitherZero lets +0 and -0 as arguments give a zero of either sign.
	eitherZero bool
}

// Bounds returns the errors that Accepted allows, margins included. absolute
// is 0 for a function that is judged in ULP throughout.
func (f Function) Bounds() (ulp, absolute float64) {
	return float64(f.bound.ulp + f.bound.margin), f.bound.absolute + f.bound.absoluteMargin
}

// Accepted returns the closed interval of results that pass, in the total
// order where -0 < +0. If both ends are NaN the result must be a NaN, of any
// sign and payload.
//
// A result that only just overflows may be finite, and the reverse. One that is
// infinite even in float64, as at a pole, must be infinite.
func (f Function) Accepted(x Args) (lo, hi float32) {
	want := f.reference(x)
	ulp, absolute := f.Bounds()
	switch {
	case math.IsNaN(want):
		return nan32, nan32
	case math.IsInf(want, 0):
		return float32(want), float32(want)
	case f.bound.allowsEitherZero(x):
		return negativeZero32, 0
	case f.bound.judgesAbsolutely(x, want):
		return roundUp(want - absolute), roundDown(want + absolute)
	}
	return step(float32(want), -int64(ulp)), step(float32(want), int64(ulp))
}

// Error returns the distance of got from the correctly rounded result in ULP
// or, where the bound is absolute, from the reference. It is +Inf for a result
// that no bound admits: a NaN for a number or the reverse, or a missed infinity.
func (f Function) Error(x Args, got float32) (value float64, absolute bool) {
	want := f.reference(x)
	absolute = f.bound.judgesAbsolutely(x, want)
	wantNaN, gotNaN := math.IsNaN(want), math.IsNaN(float64(got))
	switch {
	case wantNaN != gotNaN, math.IsInf(want, 0) && float64(got) != want:
		return math.Inf(1), absolute
	case wantNaN, got == 0 && f.bound.allowsEitherZero(x):
		return 0, absolute
	case absolute:
		return math.Abs(float64(got) - want), true
	}
	return math.Abs(float64(rank(got) - rank(float32(want)))), false
}

func (b *bound) judgesAbsolutely(x Args, want float64) bool {
	return b.isAbsolute != nil && b.isAbsolute(x[0]) && isFinite(want)
}

func (b *bound) allowsEitherZero(x Args) bool {
	return b.eitherZero && x[0] == 0 && x[1] == 0 && rank(x[0]) != rank(x[1])
}
