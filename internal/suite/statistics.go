package suite

import "slices"

// SiblingFraction is the share of its siblings' speed below which a GPU or a link is slow.
const SiblingFraction = 0.85

// Median returns the middle value, or the lower of the two in the middle.
func Median[T int | float32 | float64](values []T) T {
	values = slices.Clone(values)
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// Majority returns the value that more than half have. A tie has none, so that it blames neither side.
func Majority[T comparable](values []T) (value T, ok bool) {
	counts := map[T]int{}
	for _, v := range values {
		counts[v]++
		if 2*counts[v] > len(values) {
			return v, true
		}
	}
	return value, false
}
