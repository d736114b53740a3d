package kernels

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/gpud/gpud/internal/mathref/floats"
)

// UnitParts lists the units of an SM. Most have two kernels: one for the range of the
// unit's instructions, and one for its full rate.
func UnitParts(rng *rand.Rand) []Part {
	scalar := DrawScalarOperands(rng)
	unit := func(u scalarUnit, minArch, results int, draw func(*rand.Rand) operands, step warpStep) Part {
		return Part{u.name, FromArch(minArch), []PerSM{stepwise(rng, u.name, results, draw, step), scalar.fullRate(rng, u)}}
	}
	return []Part{
		unit(integerRate, 0, 10, randomBits, byLane(integerUnit)),
		unit(float32Rate, 0, 6, triples(floats.Float32), byLane(floatUnit(floats.Float32, (*digest).addFloat32))),
		unit(float64Rate, 0, 6, triples(floats.Float64), byLane(floatUnit(floats.Float64, (*digest).addFloat64))),
		unit(float16Rate, 0, 3, pairs(floats.Float16), byLane(pairUnit(floats.Float16))),
		unit(bfloat16Rate, 80, 3, pairs(floats.BFloat16), byLane(pairUnit(floats.BFloat16))),
		unit(conversionRate, 0, 8, conversionOperands, byLane(conversionUnit)),
		unit(specialRate, 0, 6, specialOperands, nil),
		unit(shuffleRate, 0, 5, randomBits, shuffleUnit),
		newPart("registers", 0, registers(rng)),
		newPart("shared", 0, sharedMemory(rng)),
		newPart(Mixed, 0, scalar.mixed(rng)),
	}
}

// Float32Unit names the part whose results are multiply-adds in float32.
const Float32Unit = "float32"

// LightLoad returns the sustained kernel that draws the least power, from among the [UnitParts].
func LightLoad(parts []Part) PerSM {
	shuffles := parts[slices.IndexFunc(parts, func(p Part) bool { return p.Name == shuffleRate.name })]
	return shuffles.Kernels[len(shuffles.Kernels)-1]
}

type operands struct{ a, b, c uint64 }

type warpOperands = [warpSize]operands

// A warpStep does on the host what one step of a unit does in a warp.
type warpStep func(x *warpOperands, lanes []digest)

func byLane(unit func(operands, *digest)) warpStep {
	return func(x *warpOperands, lanes []digest) {
		for lane := range x {
			unit(x[lane], &lanes[lane])
		}
	}
}

func drawWarp(rng *rand.Rand, draw func(*rand.Rand) operands) (x warpOperands) {
	for lane := range x {
		x[lane] = draw(rng)
	}
	return x
}

func unitKernel(unit string, steps, resultsPerStep int) PerSM {
	return PerSM{
		image: "sm", kernel: "sm_" + unit, Steps: steps, resultWords: smWarps,
		stepOperations: always(resultsPerStep * smThreads), Answer: noAnswer,
	}
}

func stepwise(rng *rand.Rand, unit string, resultsPerStep int, draw func(*rand.Rand) operands, step warpStep) PerSM {
	k := unitKernel(unit, 64, resultsPerStep)
	lanes := newDigests(warpSize)
	for range k.Steps {
		x := drawWarp(rng, draw)
		k.Operands = append(k.Operands, bytesOf(x)...)
		if step != nil {
			step(&x, lanes)
		}
	}
	if step != nil {
		k.Answer = always(inEveryWarp(lanes))
	}
	return k
}

// randomBits gives integers of every length and both signs.
func randomBits(rng *rand.Rand) operands {
	draw := func() uint64 { return uint64(int64(rng.Uint64()) >> max(0, rng.IntN(128)-64)) }
	return operands{draw(), draw(), rng.Uint64()}
}

func randomValue(rng *rand.Rand, f floats.Format, lo, hi int) uint64 {
	if rng.IntN(32) == 0 {
		specials := f.Specials()
		return f.Bits(specials[rng.IntN(len(specials))])
	}
	return f.Bits(f.Random(rng, lo, hi))
}

// triples gives a and c of like size, so that adding them loses neither. That size
// is by turns subnormal, near overflow, ordinary, or anything.
func triples(f floats.Format) func(*rand.Rand) operands {
	return func(rng *rand.Rand) operands {
		lo, hi := f.MinExponent(), f.MaxExponent()
		size := [...]int{lo + rng.IntN(1-hi-lo), hi - rng.IntN(4), 0, lo + rng.IntN(hi-lo)}[rng.IntN(4)]
		b := randomValue(rng, f, -3, 3)
		if rng.IntN(4) == 0 {
			b = randomValue(rng, f, lo, hi)
		}
		return operands{randomValue(rng, f, size-2, size+2), b, randomValue(rng, f, size-4, size+4)}
	}
}

func pairs(f floats.Format) func(*rand.Rand) operands {
	draw := triples(f)
	return func(rng *rand.Rand) operands {
		x, y := draw(rng), draw(rng)
		return operands{x.a | y.a<<16, x.b | y.b<<16, x.c | y.c<<16}
	}
}

func conversionOperands(rng *rand.Rand) operands {
	reach := [...]int{30, 160}[rng.IntN(2)]
	return operands{randomValue(rng, floats.Float32, -reach, reach), randomValue(rng, floats.Float64, -reach, reach), randomBits(rng).a}
}

func specialOperands(rng *rand.Rand) operands {
	f := floats.Float32
	return operands{randomValue(rng, f, -8, 7), randomValue(rng, f, f.MinExponent(), f.MaxExponent()), randomValue(rng, f, -30, 30)}
}

func integerUnit(x operands, d *digest) {
	a, b, c := uint32(x.a), uint32(x.b), uint32(x.c)
	high, _ := bits.Mul32(a, b)
	d.add(a*b + c)
	d.add(high)
	d.add(a&b ^ c&^a)
	d.add(a<<(c%32) - b>>(c%32))
	d.add(uint32(int32(a) >> (b % 32)))
	d.add(uint32(min(int32(a), int32(b))))
	d.add(a / (b | 1))
	d.add(uint32(bits.OnesCount32(a) + 64*bits.LeadingZeros32(b)))
	d.add(bits.Reverse32(c))
	d.add64(x.a*x.b + x.c)
}

func floatUnit(f floats.Format, add func(*digest, float64)) func(operands, *digest) {
	return func(x operands, d *digest) {
		a, b, c := f.Value(x.a), f.Value(x.b), f.Value(x.c)
		lesser := c
		if a < c {
			lesser = a
		}
		for _, result := range [...]float64{a + c, a * b, f.FMA(a, b, c), a / b, math.Sqrt(a), lesser} {
			add(d, result)
		}
	}
}

func pairUnit(f floats.Format) func(operands, *digest) {
	return func(x operands, d *digest) {
		var results [3][2]float64
		for i := range 2 {
			a, b, c := f.Value(x.a>>(16*i)), f.Value(x.b>>(16*i)), f.Value(x.c>>(16*i))
			results[0][i], results[1][i], results[2][i] = f.FMA(a, 1, c), f.Round(a*b), f.FMA(a, b, c)
		}
		for _, pair := range results {
			d.addFloat32(pair[0])
			d.addFloat32(pair[1])
		}
	}
}

// truncateToInt32 saturates, as a GPU does.
func truncateToInt32(x float64) int32 {
	if math.IsNaN(x) {
		return 0
	}
	return int32(max(math.MinInt32, min(math.MaxInt32, x)))
}

func conversionUnit(x operands, d *digest) {
	a := floats.Float32.Value(x.a)
	d.addFloat32(floats.Float16.Round(a))
	d.addFloat32(floats.BFloat16.Round(a))
	d.addFloat64(a)
	d.add(uint32(truncateToInt32(a)))
	d.addFloat32(math.RoundToEven(a))
	d.addFloat32(math.Float64frombits(x.b))
	d.addFloat32(float64(int32(x.c)))
	d.addFloat64(float64(int64(x.c)))
}

func shuffleUnit(x *warpOperands, lanes []digest) {
	distance := int(x[0].c % warpSize)
	var ballot uint32
	for lane := range x {
		ballot |= uint32(x[lane].a&1) << lane
	}
	for lane := range x {
		for _, source := range [...]int{int(x[lane].b % warpSize), lane ^ distance, lane - distance, lane + distance} {
			if source < 0 || source >= warpSize {
				source = lane
			}
			lanes[lane].add(uint32(x[source].a))
		}
		lanes[lane].add(ballot)
	}
}

// Pace is the kernel whose slabs hold cycles that can be compared between SMs.
func Pace(rng *rand.Rand) PerSM {
	k := unitKernel("pace", 2048, 1)
	x := drawWarp(rng, randomBits)
	lanes := newDigests(warpSize)
	for lane := range lanes {
		lanes[lane].add64(x[lane].a)
		for step := range k.Steps {
			lanes[lane].add(uint32(step))
		}
	}
	k.Operands = bytesOf(x)
	k.Answer = always(inEveryWarp(lanes))
	return k
}
