package driver

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/harness/jobs"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/kernels"
)

var exportTo = flag.String("export", "", "write kernels' inputs and results to this `directory`, for bench/agree.py")

// An exported case names its files, which hold raw elements.
type exported struct {
	Name    string   `json:"name"`
	Op      string   `json:"op"`
	InType  string   `json:"in_type"`
	OutType string   `json:"out_type"`
	Rows    int      `json:"rows"`
	Inputs  []string `json:"inputs"`
	Output  string   `json:"output"`
}

// output runs a job in allocations of its own, as large as needed and no larger, so
// that compute-sanitizer sees any access beyond them.
func output(t *testing.T, r *harness.Harness, job harness.Job) []byte {
	var held []cuda.Ptr
	place := func(data []byte) cuda.Ptr {
		p := must(cuda.Alloc(len(data)))(t)
		simtest.Check(t, p.Upload(data))
		held = append(held, p)
		return p
	}
	at := harness.Buffers{Tickets: place(make([]byte, kernels.TicketBytes))}
	for _, in := range job.Inputs {
		at.In = append(at.In, place(in.Data))
	}
	result := make([]byte, job.Plan(r.GPU, at).OutputBytes)
	copy(result, job.Initial)
	at.Out = place(result)
	launch := job.Plan(r.GPU, at)
	simtest.Check(t, r.Queue(&launch))
	simtest.Check(t, at.Out.Download(result))
	for _, p := range held {
		simtest.Check(t, p.Free())
	}
	return result[:job.Answer.Bytes()]
}

// everySoftmax calls f for each pair of types, on every path, with every kind of row.
func everySoftmax(f func(s kernels.Softmax, in kernels.Array)) {
	for _, types := range kernels.SoftmaxTypes {
		for _, columns := range []int{1, 33, 1025, 50257, 131072} {
			for _, logarithm := range []bool{false, true} {
				s := kernels.Softmax{In: types[0], Out: types[1], Logarithm: logarithm, Rows: 8, Columns: columns}
				f(s, jobs.Logits(seeded(uint64(columns)), s.In, s.Rows, s.Columns))
			}
		}
	}
}

func TestKernelsInExactAllocations(t *testing.T) {
	r, rng := newHarness(t), seeded(1)
	var manifest []exported
	files := 0
	save := func(data []byte) string {
		files++
		if *exportTo != "" {
			simtest.Check(t, os.WriteFile(filepath.Join(*exportTo, fmt.Sprint(files)), data, 0o644))
		}
		return fmt.Sprint(files)
	}
	run := func(op string, in, out kernels.Type, rows int, job harness.Job) {
		result := output(t, r, job)
		if err := job.Answer.Check(result); err != nil {
			t.Errorf("%s: %v", job.Name, err)
		}
		e := exported{Name: job.Name, Op: op, InType: in.String(), OutType: out.String(), Rows: rows, Output: save(result)}
		for _, input := range job.Inputs {
			e.Inputs = append(e.Inputs, save(input.Data))
		}
		manifest = append(manifest, e)
	}

	for _, kind := range kernels.ReduceTypes {
		for _, op := range kernels.Reductions {
			run(op.String(), kind, kind.Wide(), 1, jobs.Reduce(op, jobs.Foldable(rng, op, kind, 1, 100_003), nil))
			run(op.String(), kind, kind.Wide(), 182, jobs.Segmented(op, jobs.Foldable(rng, op, kind, 182, 11), [3]int{11, 7, 13}))
			if !kind.IsInteger() {
				for _, values := range [][]float64{{1, nan, 2}, {inf, -inf, 0}, {inf, 2, 3}} {
					run(op.String(), kind, kind.Wide(), 1, jobs.Reduce(op, arrayOf(kind, values...), nil))
				}
			}
		}
	}
	run("sum", kernels.Float32, kernels.Float32, 1, jobs.RoundedSum(jobs.Normal(rng, kernels.Float32, 1<<19, 1), nil))
	for _, shape := range [][2]int{{128, 4096}, {37, 1031}, {1, 1}, {3, 50}} {
		p, target := jobs.Distributions(rng, shape[0], shape[1])
		if shape[0] == 3 {
			p.Set(0, 0)
		}
		run("kl_div", kernels.Float32, kernels.Float64, shape[0], jobs.KLDivergence(p, target, shape[0], nil))
	}
	for _, kind := range kernels.TransformTypes {
		for _, op := range kernels.Elementwises {
			run(op.String(), kind, kind, 1, jobs.Transform(op, jobs.Anything(rng, kind, 20_001), jobs.Anything(rng, kind, 20_001), false, nil))
		}
	}
	for _, kind := range []kernels.Type{kernels.Int32, kernels.Int64} {
		run("floor_divide", kind, kind, 1, jobs.FloorDivide(jobs.Divisions(rng, kind, 5001)))
	}
	paths := map[string]bool{}
	everySoftmax(func(s kernels.Softmax, in kernels.Array) {
		paths[s.In.String()+s.Out.String()+s.Path(0)] = true
		op := map[bool]string{false: "softmax", true: "log_softmax"}[s.Logarithm]
		run(op, s.In, s.Out, s.Rows, jobs.Softmax(s, in, nil))
	})
	if len(paths) != 3*len(kernels.SoftmaxTypes) {
		t.Errorf("softmax took only these paths: %v", paths)
	}

	if *exportTo != "" {
		simtest.Check(t, os.WriteFile(filepath.Join(*exportTo, "manifest.json"), must(json.Marshal(manifest))(t), 0o644))
	}
}
