// Package mathref is the host's side of the check of CUDA's single-precision
// math functions: what to feed each one, what it should return, and how far
// from that a sound GPU may be.
//
// Results are compared in the total order of float32, where -0 lies one step
// below +0 and each infinity one step beyond the largest finite value.
package mathref

// Args holds a function's arguments. Those beyond its arity are ignored.
type Args = [4]float32

// Function is one CUDA math function. Its methods are safe for concurrent use.
type Function struct {
	Name  string
	Arity int

	bound *bound
	// reference gives the function's value, with the special values that CUDA documents.
	// For an exactly defined function, converting it to float32 gives the one right result.
	reference func(Args) float64
	domain    *domain
}

func unary(name string, b bound, reference func(x float64) float64, d *domain) Function {
	return Function{name, 1, &b, func(x Args) float64 { return reference(float64(x[0])) }, d}
}

func binary(name string, b bound, reference func(x, y float64) float64, d *domain) Function {
	return Function{name, 2, &b, func(x Args) float64 { return reference(float64(x[0]), float64(x[1])) }, d}
}

func ternary(name string, b bound, reference func(x, y, z float64) float64, d *domain) Function {
	return Function{name, 3, &b, func(x Args) float64 {
		return reference(float64(x[0]), float64(x[1]), float64(x[2]))
	}, d}
}

func quaternary(name string, b bound, reference func(x, y, z, w float64) float64, d *domain) Function {
	return Function{name, 4, &b, func(x Args) float64 {
		return reference(float64(x[0]), float64(x[1]), float64(x[2]), float64(x[3]))
	}, d}
}
