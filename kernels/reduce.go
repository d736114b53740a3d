package kernels

import (
	"math"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// Reduction is an operation that folds many values into one.
type Reduction uint32

// The reductions. Integers wrap, and Min and Max keep a NaN.
const (
	Sum Reduction = iota
	Product
	Min
	Max
)

// Reductions lists them all, and ReduceTypes what they take.
var (
	Reductions  = []Reduction{Sum, Product, Min, Max}
	ReduceTypes = []Type{Int32, Int64, Float16, Float32, Float64}
)

func (r Reduction) String() string {
	return [...]string{"sum", "product", "min", "max"}[r]
}

const reduceThreads = 512

// ReduceTileBytes is how much input a block takes at a time.
const ReduceTileBytes = reduceThreads * 4 * packBytes

// Reduce folds count elements. The output starts with the result, as t.Wide().
func Reduce(gpu GPU, r Reduction, t Type, out, in cuda.Ptr, count int, ticket cuda.Ptr) Launch {
	blocks := resident(gpu, reduceThreads, ceilDiv(packsOf(in, count*t.size)*packBytes, ReduceTileBytes))
	return Launch{
		image: "reduce", kernel: "reduce_" + t.name, threads: line(reduceThreads),
		args: bytesOf(struct {
			in          cuda.Ptr
			count       int
			out, ticket cuda.Ptr
			reduction   Reduction
			_           uint32
		}{in: in, count: count, out: out, ticket: ticket, reduction: r}),
		Blocks: blocks, OutputBytes: (1 + blocks) * t.Wide().size, Writer: afterResult(t.Wide().size),
	}
}

// ReduceAnswer folds each of the equal rows of in. A floating-point sum or product
// must be one that no order of operations would round.
func ReduceAnswer(r Reduction, in Array, rows int) Answer {
	want := NewArray(in.Type.Wide(), rows)
	for i, n := 0, in.Len()/rows; i < rows; i++ {
		row := in.Slice(i*n, (i+1)*n)
		if in.Type.IsInteger() {
			highest := int64(1)<<(8*in.Type.size-1) - 1
			want.SetInt(i, fold(r, n, row.Int, -highest-1, highest))
		} else {
			want.Set(i, fold(r, n, row.At, math.Inf(-1), math.Inf(1)))
		}
	}
	return Exactly(want)
}

func fold[T int64 | float64](r Reduction, n int, at func(int) T, lowest, highest T) T {
	total := [...]T{Sum: 0, Product: 1, Min: highest, Max: lowest}[r]
	for i := range n {
		switch x := at(i); r {
		case Sum:
			total += x
		case Product:
			total *= x
		case Min:
			total = min(total, x)
		case Max:
			total = max(total, x)
		}
	}
	return total
}

// RoundedSumAnswer is for the sum of any floating-point values, repeated some
// times over. It allows 32 roundings of the sum of their sizes.
func RoundedSumAnswer(in Array, repeats int) Answer {
	var sum compensated
	var size float64
	for i := range in.Len() {
		sum.add(in.At(i))
		size += math.Abs(in.At(i))
	}
	wide := in.Type.Wide()
	return near(wide, 1, func(int) (want, slack float64) {
		return sum.value() * float64(repeats), 16 * wide.Format.Epsilon() * size * float64(repeats)
	})
}

// compensated is a sum that keeps what each addition rounds away, so that a
// float64 reference is better than the float64 result that it judges.
type compensated struct {
	sum, lost float64
}

func (c *compensated) add(x float64) {
	sum := c.sum + x
	part := sum - c.sum
	c.lost += (c.sum - (sum - part)) + (x - part)
	c.sum = sum
}

func (c *compensated) value() float64 {
	if math.IsInf(c.sum, 0) {
		return c.sum
	}
	return c.sum + c.lost
}
