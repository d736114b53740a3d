package mathref

import (
	"math"
	"slices"
	"testing"
)

func identicalArgs(a, b Args) bool { return slices.EqualFunc(a[:], b[:], identical) }

func TestInputsFollowTheSeedAfterTheSpecialValues(t *testing.T) {
	const n, leastDraws = 512, 200
	for _, f := range Functions() {
		first, again, other := f.Inputs(seeded(1), n), f.Inputs(seeded(1), n), f.Inputs(seeded(2), n)
		if len(first) != n || !slices.EqualFunc(first, again, identicalArgs) {
			t.Fatalf("%s: one seed does not give the same %d inputs twice", f.Name, n)
		}
		shared := 0
		for shared < n && identicalArgs(first[shared], other[shared]) {
			shared++
		}
		if n-shared < leastDraws {
			t.Errorf("%s: %d seeded inputs, want at least %d", f.Name, n-shared, leastDraws)
		}
		for i := range f.Arity {
			for _, special := range []float32{0, negativeZero32, minSubnormal, infinity32, -infinity32, nan32} {
				if !slices.ContainsFunc(first[:shared], func(x Args) bool { return identical(x[i], special) }) {
					t.Errorf("%s: argument %d is never %v", f.Name, i, special)
				}
			}
		}
	}
}

// A fault cannot show in a result that is saturated or NaN whatever the arithmetic did.
func TestInputsGiveVariedResults(t *testing.T) {
	const n = 1024
	for _, f := range Functions() {
		results := map[float32]bool{}
		for _, x := range f.Inputs(seeded(1), n) {
			if y := float32(f.reference(x)); !isNaN(y) {
				results[y] = true
			}
		}
		want := n / 4
		if f.Name == "logbf" { // has only 277 finite results
			want = n / 8
		}
		if len(results) < want {
			t.Errorf("%s: %d distinct results from %d inputs, want at least %d", f.Name, len(results), n, want)
		}
	}
}

func TestInputsReachEveryExponentWithEitherSign(t *testing.T) {
	const signsAndExponents = 512
	for _, f := range Functions() {
		var seen [signsAndExponents]bool
		for _, x := range f.Inputs(seeded(1), 64*signsAndExponents) {
			seen[math.Float32bits(x[f.Arity-1])>>(significandBits-1)] = true
		}
		if missed := slices.Index(seen[:], false); missed >= 0 {
			t.Errorf("%s: no input has sign and exponent %#x", f.Name, missed)
		}
	}
}

func TestInputsHoldNoSignallingNaN(t *testing.T) {
	forSeededInputs(t, func(_ Function, x Args) bool {
		return !slices.ContainsFunc(x[:], func(v float32) bool { return isNaN(v) && math.Float32bits(v)&quietBit == 0 })
	})
}
