package kernels

import "github.com/gpud/gpud/internal/driver/cuda"

// Pass is one way of going over memory.
type Pass struct {
	kernel string
	// Short-lived blocks keep the accesses in flight close together, which DRAM likes.
	// One that verifies must still outlast its atomic add.
	tilesPerBlock int
	descending    bool
}

// The passes. An inverting one verifies, and leaves the pattern's inverse behind.
var (
	Write      = Pass{kernel: "memory_write", tilesPerBlock: 1}
	Verify     = Pass{kernel: "memory_verify", tilesPerBlock: 32}
	InvertUp   = Pass{kernel: "memory_invert", tilesPerBlock: 32}
	InvertDown = Pass{kernel: "memory_invert", tilesPerBlock: 32, descending: true}
)

const memoryThreads = 256

// MemoryTileBytes divides the size of whatever a pass goes over.
const MemoryTileBytes = memoryThreads * 4 * packBytes

// Launch plans the pass. Write needs no tally.
func (p Pass) Launch(gpu GPU, data cuda.Ptr, bytes int, pattern Pattern, tally cuda.Ptr) Launch {
	tiles := bytes / MemoryTileBytes
	return Launch{
		image: "memory", kernel: p.kernel, threads: line(memoryThreads),
		args: bytesOf(struct {
			data          cuda.Ptr
			packs         int
			pattern       Pattern
			tally         cuda.Ptr
			descending, _ uint32
		}{data, bytes / packBytes, pattern, tally, flag(p.descending), 0}),
		Blocks: max(resident(gpu, memoryThreads, tiles), tiles/p.tilesPerBlock),
	}
}
