package kernels

import (
	"bytes"
	"fmt"
	"math"
)

// Answer is the host's verdict on an output: for each element, the range that is
// right. Where both ends are NaN it must be a NaN, and nowhere else may it be.
type Answer struct {
	lo, hi Array
}

// Exactly admits one result.
func Exactly(want Array) Answer {
	return Answer{want, want}
}

// Between admits anything from lo to hi, where -0 lies below +0.
func Between(lo, hi Array) Answer {
	return Answer{lo, hi}
}

// near admits, for each of n elements, whatever rounds from within slack of want.
func near(t Type, n int, f func(i int) (want, slack float64)) Answer {
	a := Answer{NewArray(t, n), NewArray(t, n)}
	for i := range n {
		lo, slack := f(i)
		hi := lo
		if slack > 0 && !math.IsInf(lo, 0) {
			lo, hi = lo-slack, hi+slack
		}
		a.lo.Set(i, lo)
		a.hi.Set(i, hi)
	}
	return a
}

// IsExact reports whether there is no tolerance anywhere.
func (a Answer) IsExact() bool {
	return bytes.Equal(a.lo.Data, a.hi.Data)
}

// Bytes is how much of an output the answer covers, from its start.
func (a Answer) Bytes() int {
	return len(a.lo.Data)
}

// Check describes the first element of the output that is wrong, if there is one.
func (a Answer) Check(output []byte) error {
	got := Array{a.lo.Type, output[:a.Bytes()]}
	if bytes.Equal(got.Data, a.lo.Data) {
		return nil
	}
	for i := range got.Len() {
		if r := got.rank(i); a.lo.rank(i) <= r && r <= a.hi.rank(i) {
			continue
		}
		if math.IsNaN(a.lo.At(i)) && math.IsNaN(got.At(i)) {
			continue
		}
		if a.lo.bits(i) == a.hi.bits(i) {
			return fmt.Errorf("element %d is %s, not %s", i, got.text(i), a.lo.text(i))
		}
		return fmt.Errorf("element %d is %s, not from %s to %s", i, got.text(i), a.lo.text(i), a.hi.text(i))
	}
	return nil
}

func (a Array) text(i int) string {
	switch {
	case a.Type.IsInteger():
		return fmt.Sprint(a.Int(i))
	case a.Type == Float64:
		return fmt.Sprint(a.At(i))
	default:
		return fmt.Sprint(float32(a.At(i)))
	}
}
