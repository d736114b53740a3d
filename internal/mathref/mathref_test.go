package mathref

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func named(t *testing.T, name string) Function {
	t.Helper()
	functions := Functions()
	i := slices.IndexFunc(functions, func(f Function) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("no function %s", name)
	}
	return functions[i]
}

func isNaN(x float32) bool { return math.IsNaN(float64(x)) }

// identical tells the zeros apart, and no two NaNs.
func identical(a, b float32) bool { return rank(a) == rank(b) || isNaN(a) && isNaN(b) }

func TestFunctionsKeepTheKernelsOrderAndArities(t *testing.T) {
	want := strings.Fields(`
		acosf acoshf asinf asinhf atan2f atanf atanhf cbrtf ceilf copysignf cosf coshf cospif
		cyl_bessel_i0f cyl_bessel_i1f erfcf erfcinvf erfcxf erff erfinvf exp10f exp2f expf expm1f
		fabsf fdimf fdividef floorf fmaf fmaxf fminf fmodf hypotf j0f j1f lgammaf log10f log1pf
		log2f logbf logf nextafterf norm3df norm4df normcdff normcdfinvf powf rcbrtf remainderf
		rhypotf rnorm3df rnorm4df roundf rsqrtf sinf sinhf sinpif sqrtf tanf tanhf tgammaf truncf
		y0f y1f`)
	wantByArity := map[int]string{
		2: "atan2f copysignf fdimf fdividef fmaxf fminf fmodf hypotf nextafterf powf remainderf rhypotf",
		3: "fmaf norm3df rnorm3df",
		4: "norm4df rnorm4df",
	}

	var names []string
	byArity := map[int][]string{}
	for _, f := range Functions() {
		names = append(names, f.Name)
		byArity[f.Arity] = append(byArity[f.Arity], f.Name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("names = %v, want %v", names, want)
	}
	for arity, want := range wantByArity {
		if got := strings.Join(byArity[arity], " "); got != want {
			t.Errorf("arity %d: %s, want %s", arity, got, want)
		}
	}
}

// BenchmarkInputsAndAccepted is the host's share of one check.
func BenchmarkInputsAndAccepted(b *testing.B) {
	rng := seeded(1)
	for b.Loop() {
		for _, f := range Functions() {
			for _, x := range f.Inputs(rng, 1024) {
				f.Accepted(x)
			}
		}
	}
}
