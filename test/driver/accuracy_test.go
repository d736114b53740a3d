package driver

import (
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/mathref"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/kernels"
)

type worstError struct {
	size float64
	at   mathref.Args
}

func asBytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
}

// inParts calls f on as many parts of n as there are CPUs.
func inParts(n int, f func(part, from, to int)) {
	var parts sync.WaitGroup
	for part, count := 0, runtime.NumCPU(); part < count; part++ {
		parts.Go(func() { f(part, n*part/count, n*(part+1)/count) })
	}
	parts.Wait()
}

// fillDensely gives one half of the inputs as the check draws them. For a function
// of one argument, the other half is spread evenly over all of float32.
func fillDensely(f mathref.Function, inputs []mathref.Args) {
	inParts(len(inputs), func(part, from, to int) {
		rng, half := rand.New(rand.NewPCG(1, uint64(part))), (to-from)/2
		if f.Arity > 1 {
			half = 0
		}
		copy(inputs[from+half:to], f.Inputs(rng, to-from-half))
		stride := uint32(1<<33/len(inputs) + 1)
		for i := range half {
			x := math.Float32frombits(uint32(from/2+i)*stride + rng.Uint32N(stride))
			inputs[from+i] = mathref.Args{float32(float64(x))} // which quietens a NaN
		}
	})
}

// On hardware this measures each function's worst error, and demands a margin above it.
func TestMathErrorsLeaveAMargin(t *testing.T) {
	n := 1 << 10 * runtime.NumCPU()
	if simtest.OnHardware() {
		n = 1 << 24
	}
	r := newHarness(t)
	inputs, results := make([]mathref.Args, n), make([]float32, n)
	in, out := must(cuda.Alloc(16*n))(t), must(cuda.Alloc(4*n))(t)
	defer func() { simtest.Check(t, in.Free()); simtest.Check(t, out.Free()) }()

	for number, f := range mathref.Functions() {
		fillDensely(f, inputs)
		launch := kernels.Math(number, out, in, n)
		simtest.Check(t, in.Upload(asBytes(inputs)))
		simtest.Check(t, out.Fill(0xa5, 4*n))
		simtest.Check(t, r.Queue(&launch))
		simtest.Check(t, out.Download(asBytes(results)))

		var mutex sync.Mutex
		worst := map[bool]worstError{}
		inParts(n, func(_, from, to int) {
			var own [2]worstError
			for i := from; i < to; i++ {
				size, absolute := f.Error(inputs[i], results[i])
				kind := 0
				if absolute {
					kind = 1
				}
				if size > own[kind].size {
					own[kind] = worstError{size, inputs[i]}
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			for kind, w := range own {
				if w.size > worst[kind == 1].size {
					worst[kind == 1] = w
				}
			}
		})

		ulp, absolute := f.Bounds()
		t.Logf("%s %g/%g %.2g/%.2g", f.Name, worst[false].size, ulp, worst[true].size, absolute)
		if simtest.OnHardware() {
			ulp, absolute = max(0, ulp-2), absolute/1.5
		}
		if worst[false].size > ulp || worst[true].size > absolute {
			t.Errorf("%s has too little margin: %v ULP, %v absolute", f.Name, worst[false], worst[true])
		}
	}
}
