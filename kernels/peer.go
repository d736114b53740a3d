package kernels

import "github.com/gpud/gpud/internal/driver/cuda"

// The tiles of these kernels are the memory passes', which verify them.
const peerThreads = memoryThreads

// AddWords adds the 64-bit words at addend to those at sum, over a whole number of tiles.
func AddWords(gpu GPU, sum, addend cuda.Ptr, bytes int) Launch {
	tiles := bytes / MemoryTileBytes
	return Launch{
		image: "peer", kernel: "peer_add", threads: line(peerThreads), Blocks: resident(gpu, peerThreads, tiles),
		args: bytesOf(struct {
			sum, addend cuda.Ptr
			tiles       int
		}{sum, addend, tiles}),
	}
}

// AddAtomically has a block for each SM add a pattern to one tile, with atomics that hold
// among GPUs. It also returns what they add in all.
func AddAtomically(gpu GPU, tile cuda.Ptr, pattern Pattern) (Launch, Pattern) {
	launch := Launch{
		image: "peer", kernel: "peer_atomics", threads: line(peerThreads), Blocks: gpu.SMs,
		args: bytesOf(struct {
			tile    cuda.Ptr
			pattern Pattern
		}{tile, pattern}),
	}
	times := uint64(launch.Blocks)
	return launch, Pattern{times * pattern.Start, times * pattern.Step}
}

// Plus is the sum of two patterns, word by word, with wrap-around.
func (p Pattern) Plus(other Pattern) Pattern {
	return Pattern{p.Start + other.Start, p.Step + other.Step}
}
