package jobs

import (
	"math"
	"math/rand/v2"

	"github.com/gpud/gpud/kernels"
)

// Foldable draws rows whose reduction no order of operations would round or
// overflow, and in which an idle lane that held zero would show.
func Foldable(rng *rand.Rand, r kernels.Reduction, t kernels.Type, rows, columns int) kernels.Array {
	a := kernels.NewArray(t, rows*columns)
	for i := range rows {
		row := a.Slice(i*columns, (i+1)*columns)
		if t.IsInteger() {
			drawIntegers(rng, r, row)
		} else if columns > 0 {
			drawFloats(rng, r, row)
		}
	}
	return a
}

func drawIntegers(rng *rand.Rand, r kernels.Reduction, row kernels.Array) {
	for i := range row.Len() {
		x := rng.Int64() >> (64 - 8*row.Type.Size())
		switch r {
		case kernels.Sum, kernels.Product:
			// Odd, since a product of even numbers soon wraps to zero.
			x = int64(rng.Uint64() | 1)
		case kernels.Min:
			x |= 1
		case kernels.Max:
			x = -x - 1
		}
		row.SetInt(i, x)
	}
}

func drawFloats(rng *rand.Rand, r kernels.Reduction, row kernels.Array) {
	f := row.Type.Format
	n := row.Len()
	// Whole numbers this large add up exactly, however they are grouped.
	limit := max(1, int(min(1/f.Epsilon(), 2/row.Type.Wide().Format.Epsilon()/float64(n))))
	for i := range n {
		var x float64
		switch r {
		case kernels.Sum:
			// Mostly positive, so that no run of them adds up to nothing.
			x = float64(1 + rng.IntN(limit))
			if rng.IntN(4) == 0 {
				x = -x
			}
		case kernels.Product:
			x = float64(1 - 2*rng.IntN(2))
		case kernels.Min:
			x = math.Abs(f.Random(rng, -12, 12))
		case kernels.Max:
			x = -math.Abs(f.Random(rng, -12, 12))
		}
		row.Set(i, x)
	}
	if r == kernels.Product {
		plantFactors(rng, row)
	}
}

// plantFactors scatters balanced powers of two among ones, and spaces threes evenly up
// to the last element, so that a part left out changes the product. 3^15 fits a float32.
func plantFactors(rng *rand.Rand, row kernels.Array) {
	n := row.Len()
	for range min(n/4, 40) {
		for _, factor := range [...]float64{2, 0.5} {
			if i := rng.IntN(n); math.Abs(row.At(i)) == 1 {
				row.Set(i, row.At(i)*factor)
			}
		}
	}
	for i := n - 1; i >= 0; i -= n/15 + 1 {
		row.Set(i, 3*row.At(i))
	}
}

// Normal draws from a normal distribution.
func Normal(rng *rand.Rand, t kernels.Type, n int, deviation float64) kernels.Array {
	return kernels.ArrayOf(t, n, func(int) float64 { return deviation * rng.NormFloat64() })
}

// Anything draws special values, then by turns ordinary ones and ones of any size.
func Anything(rng *rand.Rand, t kernels.Type, n int) kernels.Array {
	f := t.Format
	specials := append(f.Specials(), 1000, -1000, 20, -20, 88, -88, 104, -104, 710, -710)
	rng.Shuffle(len(specials), func(i, j int) { specials[i], specials[j] = specials[j], specials[i] })
	return kernels.ArrayOf(t, n, func(i int) float64 {
		switch {
		case i < len(specials):
			return specials[i]
		case i%2 == 0:
			return f.Random(rng, -6, 6)
		default:
			return f.Random(rng, f.MinExponent(), f.MaxExponent())
		}
	})
}

// Distributions draws predictions and targets for a KL divergence. Two softmaxes of
// like noise always diverge by about 1, which hides a wrong formula. So the rows
// here go from flat to sharp, and a heavy term lies in every tile and at both ends.
func Distributions(rng *rand.Rand, rows, columns int) (p, t kernels.Array) {
	p, t = kernels.NewArray(kernels.Float32, rows*columns), kernels.NewArray(kernels.Float32, rows*columns)
	weights := make([]float64, columns)
	for row := range 2 * rows {
		sharpness := math.Exp2(5*rng.Float64() - 2)
		sum := 0.0
		for i := range weights {
			weights[i] = math.Exp(sharpness * (4*rng.Float64() - 4))
			sum += weights[i]
		}
		into := [...]kernels.Array{p, t}[row%2]
		for i, weight := range weights {
			into.Set(row/2*columns+i, weight/sum)
		}
	}

	n := p.Len()
	for range n / 64 {
		i := rng.IntN(n)
		t.Set(i, 0)
		p.Set(i, p.At(i)*float64(i%2)) // t = 0 adds nothing, even where p = 0
	}
	plant := func(i int) {
		t.Set(i, 0.5+rng.Float64()/2)
		p.Set(i, 1e-6*(1+rng.Float64()))
	}
	for first := 0; first < n; first += kernels.KLTile {
		plant(first + rng.IntN(min(kernels.KLTile, n-first)))
	}
	if n > 0 {
		plant(0)
		plant(n - 1)
	}
	return p, t
}

// Logits draws rows for a softmax. The first is ordinary. Those after it take turns
// at being masked, huge, sharp, all -Inf, and spoilt by a NaN or a +Inf.
func Logits(rng *rand.Rand, t kernels.Type, rows, columns int) kernels.Array {
	const kinds = 9
	odd := rng.IntN(columns)
	return kernels.ArrayOf(t, rows*columns, func(i int) float64 {
		x := 3 * rng.NormFloat64()
		switch kind, column := i/columns%kinds, i%columns; {
		case kind == 1 && column != odd && (column < odd/2 || rng.IntN(2) == 0), kind == 4:
			return math.Inf(-1)
		case kind == 2:
			return 30000 + 10*x
		case kind == 3:
			return 15*x - 1000
		case kind == 5 && column == odd:
			return math.NaN()
		case kind == 6 && column == odd:
			return math.Inf(1)
		case kind == 7:
			return t.Format.Random(rng, t.Format.MaxExponent()-2, t.Format.MaxExponent())
		default:
			return x
		}
	})
}

// Contended draws cells, addends and targets for atomic adds. Only cells 0, 1 and 3
// of every five are added to, so each byte of a word is by turns a target, and a
// neighbour that must not change.
func Contended(rng *rand.Rand, a kernels.Atomics, count int) (cells, addends, targets kernels.Array) {
	var chosen []int
	for cell := range a.Cells {
		if cell%5 < 2 || cell%5 == 3 {
			chosen = append(chosen, cell)
		}
	}
	targets = kernels.NewArray(kernels.Int32, count)
	for i := range count {
		targets.SetInt(i, int64(chosen[i%len(chosen)]))
	}
	rng.Shuffle(count, func(i, j int) {
		first, second := targets.Int(i), targets.Int(j)
		targets.SetInt(i, second)
		targets.SetInt(j, first)
	})

	draw := func(n int) kernels.Array {
		if a.Type.IsInteger() {
			return Foldable(rng, kernels.Sum, a.Type, 1, n)
		}
		// Eighths, few enough that a cell's running sum is never rounded.
		limit := max(1, int(2/a.Type.Format.Epsilon())/(count/len(chosen)+2))
		return kernels.ArrayOf(a.Type, n, func(int) float64 { return float64((1+rng.IntN(limit))*(1-2*rng.IntN(2))) / 8 })
	}
	sets := 1
	if a.Shared {
		sets = a.Blocks
	}
	return draw(sets * a.Cells), draw(count), targets
}

// Divisions draws dividends and divisors of every sign and size, some of which divide exactly.
func Divisions(rng *rand.Rand, t kernels.Type, n int) (a, b kernels.Array) {
	a, b = kernels.NewArray(t, n), kernels.NewArray(t, n)
	bits := 8 * t.Size()
	draw := func() int64 { return int64(rng.Uint64()) >> (64 - bits + 1 + rng.IntN(bits-1)) }
	for i := range n {
		x, y := draw(), draw()
		if y == 0 {
			y = -7
		}
		if i%4 == 0 {
			x -= x % y
		}
		a.SetInt(i, x)
		b.SetInt(i, y)
	}
	return a, b
}
