package kernels

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/gpud/gpud/internal/mathref/floats"
)

const heldPairs = 16

// held is one thread's operands.
type held struct {
	a    uint64
	b, c [heldPairs]uint64
}

type scalarTable [smThreads]held

// A scalarUnit is the host's twin of a unit in scalar.cuh.
type scalarUnit struct {
	name string
	word Type
	// results counts those of one thread's step.
	results int
	draw    func(rng *rand.Rand, table *scalarTable)
	// step returns the checksum of a thread's first step. It is nil if no host can know that.
	step func(table *scalarTable, thread int) uint32
}

var (
	integerRate    = scalarUnit{"integer", Int32, 3 * heldPairs, drawIntegers, integerStep}
	float32Rate    = floatRate(Float32Unit, Int32, Float32)
	float64Rate    = floatRate("float64", Int64, Float64)
	float16Rate    = floatRate("float16", Int32, Float16)
	bfloat16Rate   = floatRate("bfloat16", Int32, BFloat16)
	conversionRate = scalarUnit{"conversion", Int32, 4*heldPairs + 4, drawArguments(-26, 32), conversionStep}
	specialRate    = scalarUnit{"special", Int32, 2 * heldPairs, drawArguments(-8, 6), nil}
	shuffleRate    = scalarUnit{"shuffle", Int32, heldPairs, drawIntegers, shuffleStep}
)

// ScalarOperands holds the operands of all scalar units.
type ScalarOperands struct {
	data   []byte
	tables map[string]*scalarTable
}

// DrawScalarOperands lays the units' tables out in the order of Unit in unit.cuh.
func DrawScalarOperands(rng *rand.Rand) ScalarOperands {
	s := ScalarOperands{tables: map[string]*scalarTable{}}
	for _, u := range []scalarUnit{integerRate, float32Rate, float64Rate, float16Rate, bfloat16Rate, conversionRate, specialRate, shuffleRate} {
		table := new(scalarTable)
		u.draw(rng, table)
		rows := NewArray(u.word, (1+2*heldPairs)*smThreads)
		for thread := range table {
			x := &table[thread]
			rows.SetInt(thread, int64(x.a))
			for i := range heldPairs {
				rows.SetInt((2*i+1)*smThreads+thread, int64(x.b[i]))
				rows.SetInt((2*i+2)*smThreads+thread, int64(x.c[i]))
			}
		}
		s.tables[u.name] = table
		s.data = append(s.data, rows.Data...)
	}
	return s
}

func (s ScalarOperands) checksums(u scalarUnit) warpChecksums {
	table := s.tables[u.name]
	return checksumsOf(func(thread int, d *digest) { d.add(u.step(table, thread)) })
}

func (s ScalarOperands) fullRate(rng *rand.Rand, u scalarUnit) PerSM {
	k := sustained(rng, "scalar", "sm_"+u.name+"_rate", lengths{1, 1, 512}, always(u.results*smThreads))
	k.ScalarOperands = s.data
	if u.step != nil {
		k.Answer = always(s.checksums(u).answer())
	}
	return k
}

// mixed gives each warp another unit, as run_some_unit in mixed.cuh does.
func (s ScalarOperands) mixed(rng *rand.Rand) PerSM {
	const meanResults = 57 // the slow units take fewer steps
	k := sustained(rng, "scalar", "sm_mixed", lengths{1, 1, 64}, always(meanResults*smThreads))
	k.ScalarOperands = s.data
	var known []byte
	for warp, u := range []scalarUnit{integerRate, float32Rate, float64Rate, float16Rate, conversionRate, shuffleRate} {
		known = order.AppendUint32(known, s.checksums(u)[warp])
	}
	k.Answer = always(Exactly(Array{Int32, known}))
	return k
}

// firstRandom is what varies a thread's operands in the first step.
func firstRandom(thread int) uint32 {
	return nextRandom(uint32(thread))
}

// ladder spreads so many rungs evenly over a format's exponents, subnormal ones too.
func ladder(f floats.Format, rung, rungs int) int {
	return f.MinExponent() + rung*(f.MaxExponent()-f.MinExponent()+1)/rungs
}

func drawIntegers(rng *rand.Rand, table *scalarTable) {
	for thread := range table {
		x := &table[thread]
		x.a = rng.Uint64()
		for i := range heldPairs {
			random := randomBits(rng)
			x.b[i] = random.b>>(random.c%32) | 1
			x.c[i] = random.c
		}
	}
}

func integerStep(table *scalarTable, thread int) uint32 {
	x := &table[thread]
	a := uint32(x.a) ^ firstRandom(thread)
	var chains [2]uint32
	for i := range heldPairs {
		b, c := uint32(x.b[i]), uint32(x.c[i])
		chains[i%2] = bits.RotateLeft32(chains[i%2], 5) ^ (((a*b+c)*b+c)*b + c)
	}
	return chains[0] + chains[1]
}

// A step of a float unit runs two sets of chains. Its constant factors have factorExponent.
const floatSets, floatChains, floatLinks, factorExponent = 2, heldPairs / 2, 8, -5

// floatRate describes a unit whose words hold one element, or two of half the size.
func floatRate(name string, word, element Type) scalarUnit {
	f := element.Format
	wordBits, elementBits := 8*word.size, 8*element.size
	draw := func(rng *rand.Rand, table *scalarTable) {
		for shift := 0; shift < wordBits; shift += elementBits {
			drawChains(rng, table, f, shift)
		}
	}
	step := func(table *scalarTable, thread int) (checksum uint32) {
		for shift := 0; shift < wordBits; shift += elementBits {
			for i := range floatSets * floatChains {
				sum := chainResult(&table[thread], firstRandom(thread), f, wordBits, shift, i/floatChains, i%floatChains)
				checksum += wordSum(f.Bits(sum) << shift)
			}
		}
		return checksum
	}
	return scalarUnit{name, word, floatSets * floatChains * floatLinks, draw, step}
}

// chainResult follows one chain, in the elements that lie so many bits into their words.
func chainResult(x *held, random uint32, f floats.Format, wordBits, shift, set, chain int) float64 {
	fraction := f.Encode(0, math.MaxInt64) ^ f.Encode(0, 0)
	a := f.Value(x.c[floatChains+chain]>>shift ^ uint64(random)*0x100000001>>shift&fraction)
	sum := f.Value(x.c[chain] >> shift)
	for link := range floatLinks {
		b := x.b[2*set+link/4] >> shift
		if link%4 != 0 {
			hash := uint32((set*floatLinks+link)*floatChains+chain) * golden
			b = f.Encode(factorExponent, 1<<63|uint64(hash)<<(wordBits-32)>>shift)
		}
		sum = f.FMA(a, f.Value(b), sum)
	}
	return sum
}

// drawChains takes the multipliers and the sums through every exponent in the even
// threads, and b in the odd ones.
func drawChains(rng *rand.Rand, table *scalarTable, f floats.Format, shift int) {
	// A product is under 4 times its exponent's power of two, and seven must not reach the sum.
	const headroom, rungs = 5, smThreads / 2
	signed := func(exponent int, sign uint64) uint64 {
		return f.Encode(exponent, rng.Uint64()>>1|sign<<63) << shift
	}
	for thread := range table {
		x := &table[thread]
		sweepsB := thread%2 == 1
		largest := factorExponent
		for i := range 2 * floatSets {
			exponent := factorExponent - rng.IntN(1<<(2*i))
			switch {
			case sweepsB:
				exponent = ladder(f, thread/2*2*floatSets+i, rungs*2*floatSets)
			case i == 0:
				// A new fraction makes a subnormal multiplier nearly normal. This keeps one result as small as its sum.
				exponent = min(exponent, ladder(f, thread/2, rungs)+f.MaxExponent()-4)
			}
			largest = max(largest, exponent)
			x.b[i] |= signed(exponent, uint64(i%2))
		}
		for chain := range floatChains {
			exponent := ladder(f, thread/2*floatChains+chain, rungs*floatChains)
			if sweepsB {
				least, most := 1-f.MaxExponent(), f.MaxExponent()-headroom-largest
				exponent = least + rng.IntN(most-least+1)
			}
			sign := rng.Uint64N(2)
			x.c[floatChains+chain] |= signed(exponent, sign)
			x.c[chain] |= signed(exponent+largest+headroom, sign)
		}
	}
}

// drawArguments gives b every exponent of float32, and c those from lowest to highest.
func drawArguments(lowest, highest int) func(*rand.Rand, *scalarTable) {
	return func(rng *rand.Rand, table *scalarTable) {
		f := floats.Float32
		for thread := range table {
			for i := range heldPairs {
				table[thread].b[i] = f.Encode(ladder(f, thread*heldPairs+i, smThreads*heldPairs), rng.Uint64())
				table[thread].c[i] = f.Encode(lowest+rng.IntN(highest-lowest+1), rng.Uint64())
			}
		}
	}
}

func conversionStep(table *scalarTable, thread int) (checksum uint32) {
	x := &table[thread]
	random := firstRandom(thread)
	varied := func(bits uint64) float64 { return floats.Float32.Value(bits ^ uint64(random&0x807fffff)) }
	for i := range heldPairs {
		b, c := varied(x.b[i]), varied(x.c[i])
		checksum = foldWord(checksum, uint32(floats.Float16.Bits(b)|floats.Float16.Bits(c)<<16))
		checksum = foldWord(checksum, uint32(floats.BFloat16.Bits(c)|floats.BFloat16.Bits(b)<<16))
		checksum = foldWord(checksum, uint32(truncateToInt32(c)))
		checksum = foldWord(checksum, math.Float32bits(float32(int32(uint32(x.b[i])^random)>>i)))
		if i%8 == 0 {
			wide := math.Float64bits(floats.Float32.Value(x.b[i] ^ uint64(random&0x80000000)))
			checksum = foldWord(checksum, wordSum(wide))
			checksum = foldWord(checksum, math.Float32bits(float32(math.Float64frombits(wide^uint64(random)))))
		}
	}
	return checksum
}

func shuffleStep(table *scalarTable, thread int) (checksum uint32) {
	x := &table[thread]
	for i := range heldPairs {
		source := thread&^(warpSize-1) | int(x.c[i]%warpSize)
		if i%2 == 1 {
			source = thread ^ int(x.a%warpSize) ^ i
		}
		checksum = foldWord(checksum, uint32(table[source].b[i])^firstRandom(source))
	}
	return checksum
}

func registers(rng *rand.Rand) PerSM {
	const registersHeld, firstSteps = 240, 2
	k := sustained(rng, "scalar", "sm_registers", lengths{firstSteps, firstSteps, 64}, always(registersHeld*smThreads))
	seed := rng.Uint32()
	lanes := newDigests(warpSize)
	for lane := range lanes {
		var words [registersHeld]uint32
		for i := range words {
			words[i] = nextRandom(seed+uint32(lane))*uint32(2*i+1) + uint32(i)
		}
		for range firstSteps {
			for i := range words {
				words[i] = words[i]*golden ^ words[(i+1)%len(words)]>>7
			}
		}
		for _, word := range words {
			lanes[lane].add(word)
		}
	}
	k.Operands = bytesOf(seed)
	k.Answer = always(inEveryWarp(lanes))
	return k
}

func sharedMemory(rng *rand.Rand) PerSM {
	packs := func(gpu GPU) int { return gpu.SharedOptIn / packBytes }
	return storage{image: "scalar", kernel: "sm_shared", lengths: lengths{2, 2, 2}, reads: 1, packs: packs}.plan(rng)
}
