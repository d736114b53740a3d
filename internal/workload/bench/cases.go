package bench

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/internal/mathref"
	"github.com/gpud/gpud/kernels"
)

// A group is one check's cases. The large ones have about n elements, a power of two.
type group struct {
	check string
	cases func(rng *rand.Rand, n int) iter.Seq[Case]
}

var groups = []group{
	{"reduce", reduceCases},
	{"atomics", atomicCases},
	{"kldiv", klCases},
	{"softmax", softmaxCases},
	{"transform", transformCases},
	{"math", mathCases},
	{"segmented", segmentedCases},
}

// Checks lists those that have rows.
func Checks() (names []string) {
	for _, g := range groups {
		names = append(names, g.check)
	}
	return names
}

const period = 1 << 16

func each[T any](values []T, f func(T) Case) iter.Seq[Case] {
	return func(yield func(Case) bool) {
		for _, value := range values {
			if !yield(f(value)) {
				return
			}
		}
	}
}

func reduceCases(rng *rand.Rand, n int) iter.Seq[Case] {
	return each(slices.Compact([]int{min(n, 1<<19), min(n, 1<<24), n}), func(count int) Case {
		// Positive, so that a part left out is far beyond the tolerance.
		in := kernels.ArrayOf(kernels.Float32, min(period, count), func(int) float64 { return rng.Float64() })
		return Case{
			Row:     Row{Kernel: "sum", Type: "float32", Shape: []int{count}},
			Periods: []kernels.Array{in}, Count: count, Answer: kernels.RoundedSumAnswer(in, count/in.Len()),
			Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch {
				return kernels.Reduce(gpu, kernels.Sum, in.Type, at.Out, at.In[0], count, at.Tickets)
			},
		}
	})
}

func atomicCases(rng *rand.Rand, n int) iter.Seq[Case] {
	count := min(n/4, 1<<18)
	return each([]kernels.Atomics{
		{Type: kernels.Float32, Native: true}, {Type: kernels.Int32, Native: true}, {Type: kernels.Uint8},
	}, func(a kernels.Atomics) Case {
		a.Cells, a.Blocks = count/16, count/1024
		_, addends, targets := jobs.Contended(rng, a, count)
		return Case{
			Row:     Row{Kernel: "atomic_add", Type: a.Type.String(), Shape: []int{count}},
			Periods: []kernels.Array{addends, targets}, Count: count,
			Answer: a.Answer(kernels.NewArray(a.Type, a.Cells), addends, targets), Accumulates: true,
			Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
				return a.Launch(at.Out, at.In[0], at.In[1], count)
			},
		}
	})
}

func klCases(rng *rand.Rand, n int) iter.Seq[Case] {
	const columns = 4096
	return each(slices.Compact([]int{min(128, n/columns), n / columns}), func(rows int) Case {
		return KLDivergence(rng, rows, columns)
	})
}

// KLDivergence needs rows to be a power of two, or a multiple of 16.
func KLDivergence(rng *rand.Rand, rows, columns int) Case {
	periodRows := min(rows, 16)
	p, t := jobs.Distributions(rng, periodRows, columns)
	return Case{
		Row:     Row{Kernel: "kl_divergence", Type: "float32", Shape: []int{rows, columns}},
		Periods: []kernels.Array{p, t}, Count: rows * columns, Answer: kernels.KLAnswer(p, t, periodRows),
		Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.KLDivergence(gpu, at.Out, at.In[0], at.In[1], rows, columns, at.Tickets)
		},
	}
}

func softmaxCases(rng *rand.Rand, n int) iter.Seq[Case] {
	var shapes []kernels.Softmax
	for _, t := range []kernels.Type{kernels.Float32, kernels.BFloat16} {
		for _, columns := range []int{128, 1024, 4096, 32768, 50257, 131072} {
			shapes = append(shapes, kernels.Softmax{In: t, Out: t, Rows: max(1, n/columns), Columns: columns})
		}
	}
	return each(shapes, func(s kernels.Softmax) Case { return Softmax(rng, s) })
}

// Softmax repeats a multiple of eight rows, so that rows with the same values are aligned alike.
func Softmax(rng *rand.Rand, s kernels.Softmax) Case {
	in := jobs.Normal(rng, s.In, min(s.Rows, 8*max(1, period/8/s.Columns))*s.Columns, 1)
	return Case{
		Row:     Row{Kernel: "softmax", Type: s.In.String(), Shape: []int{s.Rows, s.Columns}},
		Periods: []kernels.Array{in}, Count: s.Rows * s.Columns, Answer: s.Answer(in), Repeats: true,
		Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch { return s.Launch(gpu, at.Out, at.In[0]) },
	}
}

func transformCases(rng *rand.Rand, n int) iter.Seq[Case] {
	return each(kernels.Elementwises, func(e kernels.Elementwise) Case { return Transform(rng, e, n) })
}

// Transform is on float32.
func Transform(rng *rand.Rand, e kernels.Elementwise, count int) Case {
	in := []kernels.Array{jobs.Normal(rng, kernels.Float32, min(period, count), 1)}
	if e.IsBinary() {
		in = append(in, jobs.Normal(rng, kernels.Float32, min(period, count), 1))
	}
	last := len(in) - 1
	return Case{
		Row:     Row{Kernel: e.String(), Type: "float32", Shape: []int{count}},
		Periods: in, Count: count, Answer: kernels.TransformAnswer(e, in[0], in[last]), Repeats: true,
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.Transform(e, kernels.Float32, at.Out, at.In[0], at.In[last], count)
		},
	}
}

func mathCases(rng *rand.Rand, n int) iter.Seq[Case] {
	count := n / 4
	return each([]string{"expf", "logf", "sinf", "erff", "powf"}, func(name string) Case {
		function := slices.IndexFunc(mathref.Functions(), func(f mathref.Function) bool { return f.Name == name })
		f := mathref.Functions()[function]
		inputs := f.Inputs(rng, min(period, count))
		return Case{
			Row:     Row{Kernel: name, Type: "float32", Shape: []int{count}},
			Periods: []kernels.Array{kernels.MathArguments(inputs)}, Count: 4 * count, Answer: kernels.MathAnswer(f, inputs), Repeats: true,
			Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
				return kernels.Math(function, at.Out, at.In[0], count)
			},
		}
	})
}

func segmentedCases(rng *rand.Rand, n int) iter.Seq[Case] {
	return each([][3]int{{11, 7, 13}, {33, 3, 2}, {32, 8, 1}}, func(shape [3]int) Case {
		const periodBlocks = 16
		threads := shape[0] * shape[1] * shape[2]
		blocks := max(periodBlocks, n/4/threads)
		in := jobs.Foldable(rng, kernels.Sum, kernels.Float32, periodBlocks*shape[1]*shape[2], shape[0])
		return Case{
			Row:     Row{Kernel: "segmented_sum", Type: "float32", Shape: append([]int{blocks}, shape[:]...)},
			Periods: []kernels.Array{in}, Count: blocks * threads, Answer: kernels.ReduceAnswer(kernels.Sum, in, in.Len()/shape[0]), Repeats: true,
			Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
				return kernels.Segmented(kernels.Sum, in.Type, at.Out, at.In[0], shape, blocks)
			},
		}
	})
}
