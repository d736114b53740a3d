package kernels

import (
	"math"
	"math/rand/v2"
)

// CacheParts lists the caches and the paths through them. The test of L2 takes as much
// memory as L2 holds, but at most mostL2Bytes.
func CacheParts(rng *rand.Rand, mostL2Bytes int) []Part {
	return []Part{
		newPart("l1", 0, l1(rng)),
		newPart("l2", 0, l2(rng, mostL2Bytes)),
		newPart("local", 0, localMemory(rng)),
		newPart("constant", 0, constantCache(rng)),
		newPart("async copy", 80, asyncCopies(rng)),
		newPart("global atomics", 0, atomicCells(rng, "cache_global_atomics")),
		newPart("shared atomics", 0, atomicCells(rng, "cache_shared_atomics")),
	}
}

// l1 goes by the shared memory, which is carved out of the same SRAM and is all that CUDA
// tells of it. Pascal's L1 is a small cache of its own.
func l1(rng *rand.Rand) PerSM {
	packs := func(gpu GPU) int {
		if gpu.Arch < 70 {
			return 16 << 10 / packBytes
		}
		return gpu.SharedPerSM * 7 / 8 / packBytes
	}
	k := storage{image: "cache", kernel: "cache_l1", lengths: lengths{2, 1, 64}, reads: 1, packs: packs}.plan(rng)
	k.scratchBytes = func(gpu GPU) int { return packs(gpu) * packBytes }
	k.noShared = true
	return k
}

func l2(rng *rand.Rand, mostBytes int) PerSM {
	const parts, lineBytes = 4, 128
	packs := func(gpu GPU) int {
		return ceilDiv(min(gpu.L2, mostBytes), perSMBlocks(gpu)*parts*lineBytes) * lineBytes / packBytes
	}
	k := storage{image: "cache", kernel: "cache_l2", lengths: lengths{2 * parts, 2, 2}, reads: 4, packs: packs}.plan(rng)
	k.scratchBytes = func(gpu GPU) int { return parts * packs(gpu) * packBytes }
	return k
}

func asyncCopies(rng *rand.Rand) PerSM {
	const packs = 8 * smThreads
	k := storage{image: "cache", kernel: "cache_async_copy", lengths: lengths{2, 1, 32}, reads: 1, packs: always(packs)}.plan(rng)
	k.scratchBytes = always(packs * packBytes)
	return k
}

func localMemory(rng *rand.Rand) PerSM {
	const packs, firstPasses = 16, 2
	k := sustained(rng, "cache", "cache_local", lengths{firstPasses, firstPasses, 2}, always(packs*packBytes/4*smThreads))
	seed := rng.Uint32()
	k.noShared = true
	k.Operands = bytesOf(seed)
	k.Answer = always(checksumsOf(func(_ int, d *digest) {
		for i := range firstPasses * packs {
			d.add(packChecksum(seed, i/packs, i%packs))
		}
	}).answer())
	return k
}

func constantCache(rng *rand.Rand) PerSM {
	const arrayBytes, wordsPerWarp = 64 << 10, 32
	var data []byte
	for len(data) < arrayBytes {
		window := randomBytes(rng, 8*wordsPerWarp*smWarps)
		data = append(data, window...)
		for _, b := range window {
			data = append(data, ^b)
		}
	}
	words := Array{Int64, data}
	k := sustained(rng, "cache", "cache_constant", lengths{2, 1, wordsPerWarp}, always(2*wordsPerWarp*smWarps))
	k.constants = &constants{"cache_constants", data}
	k.Answer = always(checksumsOf(func(thread int, d *digest) {
		var sum uint32
		for i := range wordsPerWarp {
			sum = foldWord(sum, wordSum(words.bits(thread/warpSize*wordsPerWarp+i)))
		}
		d.add(sum)
	}).answer())
	return k
}

// atomicCells is the twin of run_atomics.
func atomicCells(rng *rand.Rand, kernel string) PerSM {
	const rounds, atomicsPerRound, cells = 4, 5, smThreads + 3*warpSize
	k := sustained(rng, "cache", kernel, lengths{2, 1, 16}, always(rounds*atomicsPerRound*smThreads))
	seed := rng.Uint32()
	var sum, largest, count [warpSize]uint32
	threads := newDigests(smThreads)
	for thread := range threads {
		lane := thread % warpSize
		random := nextRandom(seed + uint32(thread))
		own := random
		for range rounds {
			random = nextRandom(random)
			sum[lane] += random
			largest[lane] = max(largest[lane], random)
			count[lane] += random >> 28
			threads[thread].add(own)
			threads[thread].add(own + random)
			own = ^own
		}
	}
	for lane := range warpSize {
		threads[lane].add(sum[lane])
		threads[lane].add(largest[lane])
		threads[lane].add(math.Float32bits(float32(count[lane])))
	}
	k.Operands = bytesOf(seed)
	k.scratchBytes = always(4 * cells)
	k.Answer = always(checksumsOf(func(thread int, d *digest) { *d = threads[thread] }).answer())
	return k
}
