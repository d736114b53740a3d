package kernels

import (
	"math/rand/v2"
	"unsafe"
)

const (
	indexElements = 4096
	indexEach     = indexElements / smThreads
	divisions     = indexElements / 4

	experts, expertChoices, expertCapacity = 16, 4, 9
)

// indexOperands has the layout of IndexOperands in index.cu.
type indexOperands struct {
	permutation         [indexElements]uint64
	values              [indexElements]uint32
	scores              [indexElements]float32
	dividends, divisors [divisions]int64
	seed                uint64
}

// IndexParts lists the kinds of index arithmetic.
func IndexParts(rng *rand.Rand) []Part {
	in := drawIndexOperands(rng)
	part := func(name string, results int, step func(thread int, d *digest)) Part {
		k := sustained(rng, "index", "index_"+name, lengths{1, 1, 64}, always(results*smThreads))
		k.Operands = unsafe.Slice((*byte)(unsafe.Pointer(in)), unsafe.Sizeof(*in))
		k.scratchBytes = always(4 * indexElements)
		k.Answer = always(checksumsOf(step).answer())
		return newPart(name, 0, k)
	}
	random := nextRandom(uint32(in.seed))
	return []Part{
		part("gather", indexEach, in.gather(random)),
		part("scatter", indexEach, in.scatter(random)),
		part("division", 6*indexEach/4, in.divide(random)),
		part("routing", expertChoices+experts, in.route(random)),
	}
}

func drawIndexOperands(rng *rand.Rand) *indexOperands {
	in := &indexOperands{seed: rng.Uint64()}
	for i, place := range rng.Perm(indexElements) {
		// The high bits are masked off, but take part in the arithmetic.
		in.permutation[i] = rng.Uint64()>>rng.IntN(64)*indexElements + uint64(place)
		in.values[i] = rng.Uint32()
		in.scores[i] = float32(rng.IntN(256)-128) / 16 // coarse, so that some tie
	}
	for i := range divisions {
		in.dividends[i] = int64(rng.Uint64()) >> rng.IntN(48)
		in.divisors[i] = int64(rng.Uint64()) >> (1 + rng.IntN(63))
		if in.divisors[i] <= 0 {
			in.divisors[i] -= 17
		}
	}
	return in
}

func (in *indexOperands) gather(random uint32) func(int, *digest) {
	return func(thread int, d *digest) {
		for k := range indexEach {
			row := in.permutation[(k*smThreads+thread/4+int(random>>20))%indexElements]
			index := row*uint64(random|1) + uint64(thread%4)
			d.add64(index)
			d.add(in.values[index%indexElements])
		}
	}
}

func (in *indexOperands) scatter(random uint32) func(int, *digest) {
	var indices [indexElements]uint64
	var out [indexElements]uint32
	for i := range indices {
		indices[i] = in.permutation[i]*uint64(random|1) + uint64(random>>20)
		out[indices[i]%indexElements] = in.values[i] + random
	}
	return func(thread int, d *digest) {
		for i := thread; i < indexElements; i += smThreads {
			d.add64(indices[i])
		}
		for i := thread; i < indexElements; i += smThreads {
			d.add(out[i])
		}
	}
}

func (in *indexOperands) divide(random uint32) func(int, *digest) {
	return func(thread int, d *digest) {
		for i := thread; i < divisions; i += smThreads {
			n := in.dividends[i] ^ int64(random>>8)
			by := in.divisors[(i+int(random>>22))%divisions] + int64(random>>28)
			d.add64(uint64(n / by))
			d.add64(uint64(n % by))
			d.add64(uint64(n) / uint64(by))
			d.add64(uint64(n) % uint64(by))
			d.add(uint32(n) / uint32(by|1))
			d.add(uint32(n) % uint32(by|1))
		}
	}
}

// topExperts returns a token's best experts, the best first. The lower number wins a tie.
func (in *indexOperands) topExperts(token int, random uint32) (top [expertChoices]int) {
	score := func(expert int) float32 { return in.scores[(expert*int(random>>20|1)+experts*token)%indexElements] }
	var chosen [experts]bool
	for choice := range top {
		best := -1
		for expert := range experts {
			if !chosen[expert] && (best < 0 || score(expert) > score(best)) {
				best = expert
			}
		}
		chosen[best] = true
		top[choice] = best
	}
	return top
}

func (in *indexOperands) route(random uint32) func(int, *digest) {
	tokens := newDigests(smThreads)
	var taken [smWarps][experts]uint32
	var outputs [smThreads][experts]uint32
	var dropped uint32
	for token := range tokens {
		slots := &taken[token/warpSize]
		top := in.topExperts(token, random)
		for _, expert := range top {
			tokens[token].add(uint32(expert))
		}
		for _, slot := range slots {
			tokens[token].add(slot)
		}
		isDropped := false
		for _, expert := range top {
			if slots[expert] < expertCapacity {
				outputs[token][expert] = in.values[expert*smThreads+token]
			} else {
				isDropped = true
			}
			slots[expert]++
		}
		dropped += flag(isDropped)
	}
	return func(token int, d *digest) {
		*d = tokens[token]
		d.add(dropped)
		for _, output := range outputs[token] {
			d.add(output)
		}
	}
}
