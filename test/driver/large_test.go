package driver

import (
	"testing"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/internal/workload/bench"
	"github.com/gpud/gpud/kernels"
)

func TestIndicesPast32Bits(t *testing.T) {
	needHardware(t)
	r, rng := newHarness(t), seeded(1)
	if free, _, _ := cuda.MemoryInfo(); free < 40<<30 {
		t.Skip("needs 40 GiB")
	}

	// The period does not divide 2^32, so an index that wraps reads another value.
	const period, count = 65537, 1<<32 + 12345
	in, want := jobs.Foldable(rng, kernels.Sum, kernels.Int32, 1, period), kernels.NewArray(kernels.Int32, 1)
	for i := range period {
		want.SetInt(0, want.Int(0)+in.Int(i)*int64((count-i+period-1)/period))
	}
	cases := []bench.Case{
		{
			Row: bench.Row{Kernel: "sum"}, Periods: []kernels.Array{in}, Count: count, Answer: kernels.Exactly(want),
			Plan: func(gpu kernels.GPU, at harness.Buffers) kernels.Launch {
				return kernels.Reduce(gpu, kernels.Sum, kernels.Int32, at.Out, at.In[0], count, at.Tickets)
			},
		},
		bench.KLDivergence(rng, 1<<20+16, 4099),
		bench.Transform(rng, kernels.Softplus, count),
	}
	for _, columns := range []int{33, 1025, 50257} {
		rows := (count/columns + 8) / 8 * 8
		cases = append(cases, bench.Softmax(rng, kernels.Softmax{In: kernels.BFloat16, Out: kernels.BFloat16, Rows: rows, Columns: columns}))
	}
	for _, c := range cases {
		if _, miss, err := bench.Measure(r, c, bench.Timing{}); miss != nil || err != nil {
			t.Errorf("%s %v: miss %v, error %v", c.Kernel, c.Shape, miss, err)
		}
	}
}
