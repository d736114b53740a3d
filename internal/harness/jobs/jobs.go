// Package jobs pairs each kernel with inputs that would expose it if it were wrong.
package jobs

import (
	"fmt"

	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/mathref"
	"github.com/gpud/gpud/kernels"
)

// Offsets counts, in elements, how far each of a job's arrays lies past a 16-byte
// boundary: the inputs, then the output. Missing ones are 0.
type Offsets []int

func (o Offsets) bytes(i int, t kernels.Type) int {
	if i >= len(o) {
		return 0
	}
	return o[i] * t.Size() % 16
}

func (o Offsets) inputs(arrays ...kernels.Array) []harness.Input {
	inputs := make([]harness.Input, len(arrays))
	for i, a := range arrays {
		inputs[i] = harness.Input{Data: a.Data, Misalign: o.bytes(i, a.Type)}
	}
	return inputs
}

// Reduce expects the exact result, so in must be [Foldable].
func Reduce(r kernels.Reduction, in kernels.Array, offsets Offsets) harness.Job {
	return reduce(r, in, offsets, kernels.ReduceAnswer(r, in, 1))
}

// RoundedSum takes any floating-point values.
func RoundedSum(in kernels.Array, offsets Offsets) harness.Job {
	return reduce(kernels.Sum, in, offsets, kernels.RoundedSumAnswer(in, 1))
}

func reduce(r kernels.Reduction, in kernels.Array, offsets Offsets, answer kernels.Answer) harness.Job {
	return harness.Job{
		Name: fmt.Sprintf("%v %v of %d", in.Type, r, in.Len()), Inputs: offsets.inputs(in), Answer: answer,
		Operations: float64(in.Len()),
		Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.Reduce(gpu, r, in.Type, at.Out, at.In[0], in.Len(), at.Tickets)
		},
	}
}

// Segmented needs each row of in to be [Foldable].
func Segmented(r kernels.Reduction, in kernels.Array, shape [3]int) harness.Job {
	return harness.Job{
		Name:   fmt.Sprintf("%v %v in blocks of %d × %d × %d", in.Type, r, shape[0], shape[1], shape[2]),
		Inputs: Offsets{}.inputs(in), Answer: kernels.ReduceAnswer(r, in, in.Len()/shape[0]),
		Operations: float64(in.Len()),
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.Segmented(r, in.Type, at.Out, at.In[0], shape, in.Len()/(shape[0]*shape[1]*shape[2]))
		},
	}
}

// KLDivergence takes predictions p and targets t.
func KLDivergence(p, t kernels.Array, rows int, offsets Offsets) harness.Job {
	return harness.Job{
		Name: fmt.Sprintf("%d × %d", rows, p.Len()/rows), Inputs: offsets.inputs(p, t), Answer: kernels.KLAnswer(p, t, rows),
		Operations: float64(p.Len()),
		Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.KLDivergence(gpu, at.Out, at.In[0], at.In[1], rows, p.Len()/rows, at.Tickets)
		},
	}
}

// Softmax takes s.Rows × s.Columns elements.
func Softmax(s kernels.Softmax, in kernels.Array, offsets Offsets) harness.Job {
	name := "softmax"
	if s.Logarithm {
		name = "log-softmax"
	}
	return harness.Job{
		Name:   fmt.Sprintf("%s of %d × %d, %v to %v", name, s.Rows, s.Columns, s.In, s.Out),
		Inputs: offsets.inputs(in), Misalign: offsets.bytes(1, s.Out), Answer: s.Answer(in),
		Operations: float64(in.Len()),
		Plan:       func(gpu kernels.GPU, at harness.Buffers) kernels.Launch { return s.Launch(gpu, at.Out, at.In[0]) },
	}
}

// Transform ignores b unless the operation is binary. In place, it overwrites a.
func Transform(e kernels.Elementwise, a, b kernels.Array, inPlace bool, offsets Offsets) harness.Job {
	job := harness.Job{
		Name: fmt.Sprintf("%v %v", a.Type, e), Inputs: offsets.inputs(a, b), Misalign: offsets.bytes(2, a.Type),
		Answer:     kernels.TransformAnswer(e, a, b),
		Operations: float64(a.Len()),
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			first := at.In[0]
			if inPlace {
				first = at.Out
			}
			return kernels.Transform(e, a.Type, at.Out, first, at.In[1], a.Len())
		},
	}
	if inPlace {
		job.Name += " in place"
		job.Initial = a.Data
	}
	return job
}

// Equals compares got with want.
func Equals(got, want kernels.Array, tolerance kernels.Tolerance, offsets Offsets) harness.Job {
	return harness.Job{
		Name: fmt.Sprintf("%v equals", got.Type), Inputs: offsets.inputs(got, want), Answer: kernels.EqualsAnswer(got, want, tolerance),
		Operations: float64(got.Len()),
		Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.Equals(gpu, got.Type, at.Out, at.In[0], at.In[1], got.Len(), tolerance, at.Tickets)
		},
	}
}

// Math applies the function with the given place in [mathref.Functions].
func Math(function int, inputs []mathref.Args) harness.Job {
	f := mathref.Functions()[function]
	return harness.Job{
		Name: f.Name, Inputs: Offsets{}.inputs(kernels.MathArguments(inputs)), Answer: kernels.MathAnswer(f, inputs),
		Operations: float64(len(inputs)),
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.Math(function, at.Out, at.In[0], len(inputs))
		},
	}
}

// MathSweep has no host's answer: it only holds one SM against another.
func MathSweep(function, first, count int) harness.Job {
	return harness.Job{
		Name: mathref.Functions()[function].Name + " sweep", Answer: kernels.Exactly(kernels.NewArray(kernels.Int64, 0)),
		Operations: float64(count),
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.MathSweep(function, at.Out, first, count)
		},
	}
}

// FloorDivide divides a by b.
func FloorDivide(a, b kernels.Array) harness.Job {
	return harness.Job{
		Name: fmt.Sprintf("%v floor division", a.Type), Inputs: Offsets{}.inputs(a, b), Answer: kernels.FloorDivideAnswer(a, b),
		Operations: float64(a.Len()),
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			return kernels.FloorDivide(a.Type, at.Out, at.In[0], at.In[1], a.Len())
		},
	}
}

// Atomics adds each addend to its target among the cells.
func Atomics(a kernels.Atomics, cells, addends, targets kernels.Array) harness.Job {
	form := "compare-and-swap"
	space := "global"
	minArch := 0
	if a.Native {
		form = "native"
		minArch, _ = kernels.NativeAtomicsFrom(a.Type)
	}
	if a.Shared {
		space = "shared"
	}
	return harness.Job{
		Name: fmt.Sprintf("%v %s add in %s memory", a.Type, form, space), MinArch: minArch,
		Inputs: Offsets{}.inputs(addends, targets), Initial: cells.Data, Answer: a.Answer(cells, addends, targets),
		Operations: float64(addends.Len()),
		Plan: func(_ kernels.GPU, at harness.Buffers) kernels.Launch {
			return a.Launch(at.Out, at.In[0], at.In[1], addends.Len())
		},
	}
}
