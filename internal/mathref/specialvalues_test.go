package mathref

import (
	"math"
	"testing"
)

// The expectations are those of C's Annex F and the CUDA Math API reference.

func TestUnaryReferencesAtZerosAndInfinities(t *testing.T) {
	inf, nan, minus0 := infinity32, nan32, negativeZero32
	arguments := [...]float32{-inf, minus0, 0, inf}
	results := map[string][len(arguments)]float32{
		"acosf":          {nan, math.Pi / 2, math.Pi / 2, nan},
		"acoshf":         {nan, nan, nan, inf},
		"asinf":          {nan, minus0, 0, nan},
		"asinhf":         {-inf, minus0, 0, inf},
		"atanf":          {-math.Pi / 2, minus0, 0, math.Pi / 2},
		"atanhf":         {nan, minus0, 0, nan},
		"cbrtf":          {-inf, minus0, 0, inf},
		"ceilf":          {-inf, minus0, 0, inf},
		"cosf":           {nan, 1, 1, nan},
		"coshf":          {inf, 1, 1, inf},
		"cospif":         {nan, 1, 1, nan},
		"cyl_bessel_i0f": {inf, 1, 1, inf},
		"cyl_bessel_i1f": {-inf, minus0, 0, inf},
		"erfcf":          {2, 1, 1, 0},
		"erfcinvf":       {nan, inf, inf, nan},
		"erfcxf":         {inf, 1, 1, 0},
		"erff":           {-1, minus0, 0, 1},
		"erfinvf":        {nan, minus0, 0, nan},
		"exp10f":         {0, 1, 1, inf},
		"exp2f":          {0, 1, 1, inf},
		"expf":           {0, 1, 1, inf},
		"expm1f":         {-1, minus0, 0, inf},
		"fabsf":          {inf, 0, 0, inf},
		"floorf":         {-inf, minus0, 0, inf},
		"j0f":            {0, 1, 1, 0},
		"j1f":            {minus0, minus0, 0, 0},
		"lgammaf":        {inf, inf, inf, inf},
		"log10f":         {nan, -inf, -inf, inf},
		"log1pf":         {nan, minus0, 0, inf},
		"log2f":          {nan, -inf, -inf, inf},
		"logbf":          {inf, -inf, -inf, inf},
		"logf":           {nan, -inf, -inf, inf},
		"normcdff":       {0, 0.5, 0.5, 1},
		"normcdfinvf":    {nan, -inf, -inf, nan},
		"rcbrtf":         {minus0, -inf, inf, 0},
		"roundf":         {-inf, minus0, 0, inf},
		"rsqrtf":         {nan, -inf, inf, 0},
		"sinf":           {nan, minus0, 0, nan},
		"sinhf":          {-inf, minus0, 0, inf},
		"sinpif":         {nan, minus0, 0, nan},
		"sqrtf":          {nan, minus0, 0, inf},
		"tanf":           {nan, minus0, 0, nan},
		"tanhf":          {-1, minus0, 0, 1},
		"tgammaf":        {nan, -inf, inf, inf},
		"truncf":         {-inf, minus0, 0, inf},
		"y0f":            {nan, -inf, -inf, 0},
		"y1f":            {nan, -inf, -inf, 0},
	}
	for _, f := range Functions() {
		if f.Arity > 1 {
			continue
		}
		for i, x := range arguments {
			checkReference(t, f, Args{x}, results[f.Name][i])
		}
	}
}

func TestReferencesOfNaNsAreNaN(t *testing.T) {
	for _, f := range Functions() {
		checkReference(t, f, Args{nan32, nan32, nan32, nan32}, nan32)
	}
}

func TestReferencesAtOtherSpecialValues(t *testing.T) {
	const largest = math.MaxFloat32
	inf, nan, minus0 := infinity32, nan32, negativeZero32
	for _, c := range []struct {
		name string
		x    Args
		want float32
	}{
		{"acosf", Args{1}, 0},
		{"acosf", Args{1.5}, nan},
		{"atan2f", Args{minus0, minus0}, -math.Pi},
		{"atan2f", Args{minus0, 0}, minus0},
		{"atan2f", Args{inf, -inf}, 3 * math.Pi / 4},
		{"atanhf", Args{-1}, -inf},
		{"ceilf", Args{-0.5}, minus0},
		{"copysignf", Args{1, minus0}, -1},
		{"copysignf", Args{-1, nan}, 1},
		{"cospif", Args{-1.5}, 0},
		{"cospif", Args{largest}, 1},
		{"cyl_bessel_i1f", Args{-largest}, -inf},
		{"erfcinvf", Args{2}, -inf},
		{"erfcinvf", Args{-minSubnormal}, nan},
		{"erfcxf", Args{-largest}, inf},
		{"erfinvf", Args{-1}, -inf},
		{"fdimf", Args{inf, inf}, 0},
		{"fdimf", Args{minus0, 0}, 0},
		{"fdimf", Args{1, nan}, nan},
		{"fdividef", Args{0x1p127, 0x1p127}, 1}, // the fast-math form gives 0
		{"fdividef", Args{inf, 0x1p127}, inf},   // and here NaN
		{"fdividef", Args{1, minus0}, -inf},
		{"fdividef", Args{0, 0}, nan},
		{"fmaf", Args{inf, 0, 1}, nan},
		{"fmaf", Args{inf, 1, -inf}, nan},
		{"fmaf", Args{largest, largest, -inf}, -inf},
		{"fmaf", Args{2, 3, -6}, 0},
		{"fmaf", Args{minus0, 1, minus0}, minus0},
		{"fmaf", Args{-minSubnormal, minSubnormal, 0}, minus0},
		{"fmaxf", Args{nan, -inf}, -inf},
		{"fmaxf", Args{-1, nan}, -1},
		{"fminf", Args{nan, inf}, inf},
		{"fminf", Args{1, nan}, 1},
		{"fmodf", Args{-6, 3}, minus0},
		{"fmodf", Args{-6, inf}, -6},
		{"fmodf", Args{inf, 3}, nan},
		{"fmodf", Args{1, 0}, nan},
		{"hypotf", Args{nan, -inf}, inf},
		{"hypotf", Args{nan, 1}, nan},
		{"lgammaf", Args{1}, 0},
		{"lgammaf", Args{-3}, inf},
		{"lgammaf", Args{-largest}, inf},
		{"log1pf", Args{-1}, -inf},
		{"nextafterf", Args{0, minus0}, minus0},
		{"nextafterf", Args{0, -1}, -minSubnormal},
		{"nextafterf", Args{-minSubnormal, 1}, minus0},
		{"nextafterf", Args{largest, inf}, inf},
		{"nextafterf", Args{inf, 0}, largest},
		{"norm3df", Args{nan, 1, -inf}, inf},
		{"norm4df", Args{-inf, nan, nan, nan}, inf},
		{"normcdfinvf", Args{1}, inf},
		{"normcdfinvf", Args{1.5}, nan},
		{"normcdfinvf", Args{-minSubnormal}, nan},
		{"powf", Args{1, nan}, 1},
		{"powf", Args{nan, minus0}, 1},
		{"powf", Args{-1, inf}, 1},
		{"powf", Args{-1, largest}, 1},
		{"powf", Args{minus0, -3}, -inf},
		{"powf", Args{minus0, 0.5}, 0},
		{"powf", Args{-inf, -3}, minus0},
		{"powf", Args{-inf, 0.5}, inf},
		{"powf", Args{0.5, -inf}, inf},
		{"powf", Args{-8, 0.5}, nan},
		{"remainderf", Args{-6, 3}, minus0},
		{"remainderf", Args{largest, inf}, largest},
		{"remainderf", Args{1, 0}, nan},
		{"rhypotf", Args{0, minus0}, inf},
		{"rhypotf", Args{inf, nan}, 0},
		{"rnorm3df", Args{nan, inf, 1}, 0},
		{"rnorm4df", Args{0, 0, 0, minus0}, inf},
		{"roundf", Args{-0.25}, minus0},
		{"sinpif", Args{-3}, minus0},
		{"sqrtf", Args{-minSubnormal}, nan},
		{"tgammaf", Args{-3}, nan},
		{"tgammaf", Args{-200.5}, minus0},
		{"tgammaf", Args{largest}, inf},
		{"y0f", Args{-1}, nan},
	} {
		checkReference(t, named(t, c.name), c.x, c.want)
	}
}

func checkReference(t *testing.T, f Function, x Args, want float32) {
	t.Helper()
	if got := float32(f.reference(x)); !identical(got, want) {
		t.Errorf("%s%v = %v, want %v", f.Name, x[:f.Arity], got, want)
	}
}
