// Package gemm runs large matrix products through cuBLAS, and verifies them.
package gemm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gpud/gpud/internal/driver/cublas"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
)

const (
	// The bounds on integer operands in Types rest on these two.
	mostDepth   = 4096
	mostRepeats = 64
	// secondsPerType is the GPU time that repeats of the integer product aim to fill.
	secondsPerType = 0.025
	// columnsPerCopy divides every side. Results come back in pieces, to spare the host's memory.
	columnsPerCopy = 64
	widestElement  = 8
)

// Tester holds the memory that all the types share.
type Tester struct {
	shape
	harness *harness.Harness
	library *cublas.Handle

	// One allocation, which starts at a.
	a, b, workspace cuda.Ptr
	results         [2]cuda.Ptr
	workspaceBytes  int
	copies          [2][]byte
}

// shapeFor gives a large card several tiles for each SM, and a small one little work.
func shapeFor(sms int, gentle bool) shape {
	side := (4*sms*sms + columnsPerCopy - 1) / columnsPerCopy * columnsPerCopy
	if gentle {
		return shape{min(side, 1024), min(32*sms, 512)}
	}
	return shape{min(side, 4096), min(32*sms, mostDepth)}
}

// New allocates for the harness's card. The caller closes the result.
func New(h *harness.Harness, library *cublas.Handle) (*Tester, error) {
	t := &Tester{shape: shapeFor(h.GPU.SMs, h.Gentle), harness: h, library: library}
	// NVIDIA advises 32 MiB for its largest cards.
	t.workspaceBytes = min(32<<20, h.GPU.SMs<<18)
	operand, result := t.side*t.depth*widestElement, t.side*t.side*widestElement
	var err error
	if t.a, err = cuda.Alloc(2*operand + 2*result + t.workspaceBytes); err != nil {
		return nil, err
	}
	t.b = t.a.Add(operand)
	for i := range t.results {
		t.results[i] = t.b.Add(operand + i*result)
		t.copies[i] = make([]byte, columnsPerCopy*t.side*widestElement)
	}
	t.workspace = t.results[1].Add(result)
	return t, nil
}

// Close frees the memory.
func (t *Tester) Close() error {
	return t.a.Free()
}

// Size describes the products, as in "4096 × 4096 × 4096".
func (t *Tester) Size() string {
	return fmt.Sprintf("%d × %d × %d", t.side, t.side, t.depth)
}

// Result is what the test of one type found.
type Result struct {
	// Wrong is empty, or says which result was wrong. It stands whatever error follows.
	Wrong string
	// Operations counts the multiplications and additions verified, and Rate the most in a second.
	Operations, Rate float64
}

// Test multiplies in one type. An error of the library, such as having no kernel for the
// type, is a [*cublas.Error].
func (t *Tester) Test(kind Type, rng *rand.Rand) (result Result, err error) {
	p := product{Tester: t, kind: kind, rng: rng}
	err = t.harness.Patiently("choosing a cuBLAS kernel", func() (err error) {
		p.matmul, err = t.library.Plan(cublas.Product{
			A: kind.a.code, B: kind.b.code, D: kind.result.code, Compute: kind.compute,
			Rows: t.side, Columns: t.side, Depth: t.depth, Workspace: t.workspace, WorkspaceBytes: t.workspaceBytes,
		})
		return err
	})
	if p.matmul != nil {
		defer func() { err = cmp.Or(err, p.matmul.Close()) }()
	}
	if err == nil {
		err = p.testRandom()
	}
	if err == nil && p.Wrong == "" {
		err = p.testIntegers()
	}
	if _, refused := errors.AsType[*cublas.Error](err); refused {
		// The library also fails once the context has, and then the driver knows why.
		err = cmp.Or(cuda.Synchronize(), err)
	}
	return p.Result, err
}

// A product is the test of one type.
type product struct {
	*Tester
	Result
	kind   Type
	rng    *rand.Rand
	matmul *cublas.Matmul
}

func (p *product) resultBytes() int {
	return p.side * p.side * p.kind.result.bytes
}

// testRandom demands the same bits of two runs. Their poisons differ, so a run that
// wrote nothing shows too.
func (p *product) testRandom() error {
	err := cmp.Or(
		uploadRandom(p.a, p.shape, p.kind.a, p.rng),
		uploadRandom(p.b, p.shape, p.kind.b, p.rng),
		p.results[0].Fill(0xa5, p.resultBytes()),
		p.results[1].Fill(0x5a, p.resultBytes()),
	)
	if err != nil {
		return err
	}
	// The library loads a kernel when it is first used, and may have to compile it.
	err = p.harness.Patiently("loading a cuBLAS kernel", func() error { return p.matmul.Start(p.results[0], p.a, p.b, false) })
	if err != nil {
		return err
	}
	if err := p.multiply(p.results[1], 1); err != nil {
		return err
	}
	if err := p.harness.InjectInto(p.results[1], p.resultBytes()); err != nil {
		return err
	}

	for column := 0; column < p.side; column += columnsPerCopy {
		first, firstErr := p.download(0, column)
		second, secondErr := p.download(1, column)
		if err := cmp.Or(firstErr, secondErr); err != nil {
			return err
		}
		if !bytes.Equal(first, second) {
			at := column*p.side + firstDifference(first, second)/p.kind.result.bytes
			p.Wrong = fmt.Sprintf("the same product gave different bits, first at row %d, column %d", at%p.side, at/p.side)
			return nil
		}
	}
	p.Operations += 2 * p.operations()
	return nil
}

func firstDifference(a, b []byte) (offset int) {
	for a[offset] == b[offset] {
		offset++
	}
	return offset
}

// testIntegers adds one product up many times, and checks the total against the host. The
// sums are exact, so an error in any launch lasts to the end.
func (p *product) testIntegers() error {
	a, b := newIntegers(p.rng, p.shape, p.kind.largest), newIntegers(p.rng, p.shape, p.kind.largest)
	repeats := max(2, min(int(secondsPerType*p.Rate/p.operations()), p.harness.GPU.SMs/2, mostRepeats))
	expected := make(chan checksums, 1)
	go func() { expected <- expectedSums(a, b, repeats) }()
	if err := cmp.Or(a.upload(p.a, p.kind.a), b.upload(p.b, p.kind.b), p.results[0].Fill(0xa5, p.resultBytes())); err != nil {
		return err
	}
	if err := p.multiply(p.results[0], repeats); err != nil {
		return err
	}

	sums := <-expected
	values := make([]float64, p.side)
	for column := 0; column < p.side; column += columnsPerCopy {
		data, err := p.download(0, column)
		if err != nil {
			return err
		}
		for i := range columnsPerCopy {
			p.kind.result.decode(values, data[i*p.side*p.kind.result.bytes:])
			p.Wrong = sums.subtract(column+i, values)
			if p.Wrong != "" {
				return nil
			}
		}
	}
	p.Wrong = sums.remainder()
	if p.Wrong == "" {
		p.Operations += float64(repeats) * p.operations()
	}
	return nil
}

// multiply leaves the sum of so many products in result, and times them.
func (p *product) multiply(result cuda.Ptr, repeats int) error {
	seconds, err := cuda.Timed(func() error {
		for i := range repeats {
			if err := p.matmul.Start(result, p.a, p.b, i > 0); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		p.Rate = max(p.Rate, float64(repeats)*p.operations()/seconds)
	}
	return err
}

// download returns some columns of a result, which last until its next download.
func (p *product) download(result, firstColumn int) ([]byte, error) {
	columnBytes := p.side * p.kind.result.bytes
	data := p.copies[result][:columnsPerCopy*columnBytes]
	return data, p.results[result].Add(firstColumn * columnBytes).Download(data)
}
