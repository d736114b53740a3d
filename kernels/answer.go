package kernels

import (
	"bytes"
	"fmt"
	"math"
	"unsafe"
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
	for i := a.nextOutside(got, 0); i < got.Len(); i = a.nextOutside(got, i+1) {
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

// nextOutside returns the first element from i on that is out of its range, or the length.
func (a Answer) nextOutside(got Array, i int) int {
	switch got.Type.size {
	case 1:
		return nextOutside[int8](got, a.lo, a.hi, i)
	case 2:
		return nextOutside[int16](got, a.lo, a.hi, i)
	case 4:
		return nextOutside[int32](got, a.lo, a.hi, i)
	default:
		return nextOutside[int64](got, a.lo, a.hi, i)
	}
}

func nextOutside[T int8 | int16 | int32 | int64](got, lo, hi Array, i int) int {
	view := func(a Array) []T { return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a.Data))), a.Len()) }
	// As integers, floats are in order once the negative ones are turned round. NaNs
	// then lie beyond the infinities. Answers of integers are exact, and need no order.
	signShift := 8*got.Type.size - 1
	rank := func(x T) T { return x ^ (x>>signShift)&^(-1<<signShift) }
	values, lows, highs := view(got), view(lo), view(hi)
	for i < len(values) && rank(lows[i]) <= rank(values[i]) && rank(values[i]) <= rank(highs[i]) {
		i++
	}
	return i
}
