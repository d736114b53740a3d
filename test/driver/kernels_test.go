package driver

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/kernels"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func wantRight(t failer, r *harness.Harness, all ...harness.Job) {
	t.Helper()
	if findings, err := r.Twice(all); err != nil || len(findings) > 0 {
		t.Fatalf("findings %v, error %v", findings, err)
	}
}

// forAll runs the jobs that draw makes, for many seeds and shapes.
func forAll(t *testing.T, draw func(*rapid.T, *rand.Rand) harness.Job) {
	r := newHarness(t)
	rapid.Check(t, func(t *rapid.T) { wantRight(t, r, draw(t, seeded(rapid.Uint64().Draw(t, "seed")))) })
}

func oneOf[T any](t *rapid.T, label string, values []T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// length favours the edges of packs, warps and tiles.
func length(t *rapid.T, least, most int) int {
	edge := 1<<rapid.IntRange(0, 17).Draw(t, "power") + rapid.IntRange(-2, 2).Draw(t, "beside")
	return max(least, min(most, oneOf(t, "length", []int{edge, rapid.IntRange(least, most).Draw(t, "any")})))
}

func offsets(t *rapid.T) jobs.Offsets {
	return rapid.SliceOfN(rapid.IntRange(0, 7), 3, 3).Draw(t, "offsets")
}

func arrayOf(t kernels.Type, values ...float64) kernels.Array {
	return kernels.ArrayOf(t, len(values), func(i int) float64 { return values[i] })
}

// giving replaces the host's reference with values worked out by hand.
func giving(job harness.Job, t kernels.Type, values ...float64) harness.Job {
	job.Answer = kernels.Exactly(arrayOf(t, values...))
	return job
}

var inf, nan = math.Inf(1), math.NaN()

func TestReduceAnyLengthAndAlignment(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		op := oneOf(t, "op", kernels.Reductions)
		return jobs.Reduce(op, jobs.Foldable(rng, op, oneOf(t, "type", kernels.ReduceTypes), 1, length(t, 0, 100_000)), offsets(t))
	})
}

func TestReduceEdgeValues(t *testing.T) {
	r, f32, i32 := newHarness(t), kernels.Float32, kernels.Int32
	wantRight(t, r,
		giving(jobs.Reduce(kernels.Max, arrayOf(f32, -5, -3, -9), nil), f32, -3),
		giving(jobs.Reduce(kernels.Min, arrayOf(i32, 5, 3, 9), nil), i32, 3),
		giving(jobs.Reduce(kernels.Product, arrayOf(i32, 3, 5, -7), nil), i32, -105),
		giving(jobs.Reduce(kernels.Product, arrayOf(f32), nil), f32, 1),
		giving(jobs.Reduce(kernels.Sum, arrayOf(i32, math.MaxInt32, 1), nil), i32, math.MinInt32),
		giving(jobs.Reduce(kernels.Sum, arrayOf(kernels.Float16, 65504, 65504), nil), f32, 131008),
		giving(jobs.Reduce(kernels.Min, arrayOf(f32, 1, nan, -inf), nil), f32, nan),
		giving(jobs.Reduce(kernels.Max, arrayOf(f32, nan, inf, 1), nil), f32, nan),
		giving(jobs.Reduce(kernels.Sum, arrayOf(f32, inf, -inf), nil), f32, nan),
	)
}

func TestAtomicsAnyContention(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		a := kernels.Atomics{
			Type: oneOf(t, "type", kernels.AtomicTypes), Shared: rapid.Bool().Draw(t, "shared"),
			Cells: 4 * rapid.IntRange(1, 30).Draw(t, "words"), Blocks: rapid.IntRange(1, 5).Draw(t, "blocks"),
		}
		_, hasNative := kernels.NativeAtomicsFrom(a.Type)
		a.Native = hasNative && rapid.Bool().Draw(t, "native")
		cells, addends, targets := jobs.Contended(rng, a, length(t, 1, 2000))
		return jobs.Atomics(a, cells, addends, targets)
	})
}

func TestNarrowAtomicsLeaveTheirNeighbours(t *testing.T) {
	r := newHarness(t)
	for _, shared := range []bool{false, true} {
		add := func(t kernels.Type, addend float64, cells ...float64) harness.Job {
			a := kernels.Atomics{Type: t, Shared: shared, Cells: len(cells), Blocks: 1}
			return jobs.Atomics(a, arrayOf(t, cells...), arrayOf(t, addend), arrayOf(kernels.Int32, 1))
		}
		wantRight(t, r,
			giving(add(kernels.Uint8, 100, 1, 200, 3, 4), kernels.Uint8, 1, 44, 3, 4),
			giving(add(kernels.Int8, -1, 1, 0, 3, 4), kernels.Int8, 1, -1, 3, 4),
			giving(add(kernels.Float16, -2.5, 7, 1), kernels.Float16, 7, -1.5),
		)
	}
}

func TestKLDivergenceAnyShape(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		rows := rapid.IntRange(1, 9).Draw(t, "rows")
		p, target := jobs.Distributions(rng, rows, length(t, 1, 6000))
		return jobs.KLDivergence(p, target, rows, offsets(t))
	})
}

func TestKLDivergenceEdgeValues(t *testing.T) {
	kl := func(p, target []float64) harness.Job {
		return jobs.KLDivergence(arrayOf(kernels.Float32, p...), arrayOf(kernels.Float32, target...), 1, nil)
	}
	halves := kl([]float64{0.25, 0.75}, []float64{0.5, 0.5})
	halves.Answer = kernels.Between(arrayOf(kernels.Float64, 0.143840), arrayOf(kernels.Float64, 0.143842)) // ½ ln(4/3)
	wantRight(t, newHarness(t), halves,
		giving(kl([]float64{0, 1}, []float64{0, 1}), kernels.Float64, 0),
		giving(kl([]float64{0, 1}, []float64{0.5, 0.5}), kernels.Float64, inf),
		giving(kl([]float64{nan, 1}, []float64{0.5, 0.5}), kernels.Float64, nan),
		kl([]float64{1e-44, 1}, []float64{0.5, 1e-42}),
	)
}

func TestSoftmaxAnyShape(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		types, columns := oneOf(t, "types", kernels.SoftmaxTypes), length(t, 1, 40_000)
		s := kernels.Softmax{
			In: types[0], Out: types[1], Logarithm: rapid.Bool().Draw(t, "log"),
			Rows: rapid.IntRange(1, max(3, min(200, 60_000/columns))).Draw(t, "rows"), Columns: columns,
		}
		return jobs.Softmax(s, jobs.Logits(rng, s.In, s.Rows, s.Columns), offsets(t))
	})
}

func TestSoftmaxEdgeValues(t *testing.T) {
	f32 := kernels.Float32
	s := kernels.Softmax{In: f32, Out: f32, Rows: 5, Columns: 2}
	in := arrayOf(f32, 1e30, 1e30, -inf, 3, -inf, -inf, nan, 1, inf, 1)
	logS := s
	logS.Logarithm, logS.Rows = true, 2
	wantRight(t, newHarness(t),
		giving(jobs.Softmax(s, in, nil), f32, 0.5, 0.5, 0, 1, nan, nan, nan, nan, nan, nan),
		giving(jobs.Softmax(logS, in.Slice(2, 6), nil), f32, -inf, 0, nan, nan),
	)
}

func TestTransformAnyLengthAndAlignment(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		kind, n := oneOf(t, "type", kernels.TransformTypes), length(t, 0, 10_000)
		return jobs.Transform(oneOf(t, "op", kernels.Elementwises), jobs.Anything(rng, kind, n), jobs.Anything(rng, kind, n),
			rapid.Bool().Draw(t, "in place"), offsets(t))
	})
}

func TestTransformEdgeValues(t *testing.T) {
	r := newHarness(t)
	for _, kind := range kernels.TransformTypes {
		in := arrayOf(kind, 1000, -1000, inf, -inf, nan)
		unary := func(e kernels.Elementwise, want ...float64) harness.Job {
			return giving(jobs.Transform(e, in, in, false, nil), kind, want...)
		}
		equals := func(got, want []float64, count, first float64) harness.Job {
			return giving(jobs.Equals(arrayOf(kind, got...), arrayOf(kind, want...), kernels.Tolerance{Absolute: 0.1, Relative: 0.01}, nil), kernels.Int64, count, first)
		}
		wantRight(t, r,
			unary(kernels.Softplus, 1000, 0, inf, 0, nan),
			unary(kernels.Sigmoid, 1, 0, 1, 0, nan),
			unary(kernels.ReLU, 1000, 0, inf, 0, nan),
			unary(kernels.HardTanh, 1, -1, 1, -1, nan),
			equals([]float64{1.05, 101, nan, inf, nan, 1, 1, -inf, 2}, []float64{1, 100, nan, inf, 1, nan, inf, inf, 1}, 5, 4),
		)
	}
}

func TestEqualsAnyLengthAndAlignment(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		kind, n, seed := oneOf(t, "type", kernels.TransformTypes), length(t, 1, 20_000), rng.Uint64()
		got, want := jobs.Anything(seeded(seed), kind, n), jobs.Anything(seeded(seed), kind, n)
		for range rapid.IntRange(0, 5).Draw(t, "changes") {
			got.Set(rng.IntN(n), []float64{nan, inf, 1}[rng.IntN(3)])
		}
		return jobs.Equals(got, want, kernels.Tolerance{Relative: 1e-3}, offsets(t))
	})
}

func TestSegmentedAnyBlockShape(t *testing.T) {
	forAll(t, func(t *rapid.T, rng *rand.Rand) harness.Job {
		x := length(t, 1, 1024)
		y := rapid.IntRange(1, 1024/x).Draw(t, "y")
		z := rapid.IntRange(1, min(64, 1024/x/y)).Draw(t, "z")
		op := oneOf(t, "op", kernels.Reductions)
		return jobs.Segmented(op, jobs.Foldable(rng, op, oneOf(t, "type", kernels.ReduceTypes), 3*y*z, x), [3]int{x, y, z})
	})
}

func TestFloorDivisionRoundsDown(t *testing.T) {
	r := newHarness(t)
	for _, kind := range []kernels.Type{kernels.Int32, kernels.Int64} {
		job := jobs.FloorDivide(arrayOf(kind, 7, -7, 7, -7, -6, 0, -1), arrayOf(kind, 2, 2, -2, -2, 2, -3, 1000))
		wantRight(t, r, job, giving(job, kind, 3, -4, -4, 3, -3, 0, -1))
	}
}

// The check skips FP8 where it is emulated, but the kernel's layout can be proved there too.
func TestFP8ProductsAreExact(t *testing.T) {
	r := newHarness(t)
	if r.GPU.Arch < 89 {
		t.Skip("needs compute capability 8.9")
	}
	fp8 := partNamed(t, kernels.TensorParts(seeded(1)), kernels.MMAFP8)
	if findings := must(r.OnEverySM(harness.PerSM{PerSM: fp8.Kernels[0]}))(t)[0].Findings; len(findings) > 0 {
		t.Error(findings)
	}
}

func TestAMissThatEverySMSharesIsNotTheCardsFault(t *testing.T) {
	r, f32 := newHarness(t), kernels.Float32
	job := jobs.Transform(kernels.Tanh, arrayOf(f32, 1), arrayOf(f32, 1), false, nil)
	job.Answer = kernels.Between(arrayOf(f32, 0.5), arrayOf(f32, 0.6))
	for want, job := range map[api.Reason]harness.Job{api.ReasonOutOfTolerance: job, api.ReasonWrongResult: giving(job, f32, 0.5)} {
		if findings := must(r.Twice([]harness.Job{job}))(t); len(findings) != 1 || findings[0].Reason != want {
			t.Errorf("found %v, want %s", findings, want)
		}
	}
}
