// Package kernels holds gpud's CUDA kernels. Beside each .cu file, a .go file
// plans its launches and computes on the host what they should give.
//
// It serves gpud's own commands. Unlike api, client, device and selftest, it is not
// for other programs, and changes without notice.
package kernels

import (
	"unsafe"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// GPU is what a launch is sized by.
type GPU = cuda.Properties

// Launch is a planned call of a kernel. Planning touches no GPU.
type Launch struct {
	image, kernel string
	threads       [3]int
	sharedBytes   int
	// args has the layout of the kernel's Args struct.
	args      []byte
	constants *constants

	Blocks      int
	OutputBytes int
	// ScratchBytes is the global memory that it works in, which nobody reads afterwards.
	ScratchBytes int
	// Writer returns the block that writes a byte of the output, or NoOneBlock.
	Writer func(offset int) int
}

// constants is the content of an array in the image's constant memory.
type constants struct {
	name string
	data []byte
}

// NoOneBlock is the Writer of a byte that any block, or all, may write.
const NoOneBlock = -1

// TicketBytes is the size of the counters through which a launch's blocks find
// the last among them. They must start as zeros, and are left so.
const TicketBytes = 8

// Placement moves a launch's blocks between SMs, and finds out where they ran.
// The zero value does neither.
type Placement struct {
	// Grid, if above the launch's Blocks, adds idle ones for them to trade places with.
	Grid  int
	Shift int
	// Trace receives a sealed SM id for each block.
	Trace cuda.Ptr
}

// SealedBytes is the size of a 32-bit value paired with its complement.
const SealedBytes = 8

// Unseal returns such a value, and whether it is whole.
func Unseal(sealed []byte) (value int, ok bool) {
	v := order.Uint32(sealed)
	return int(v), order.Uint32(sealed[4:]) == ^v
}

const (
	warpSize  = 32
	packBytes = 16
)

func bytesOf[T any](value T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value))
}

func line(threads int) [3]int {
	return [3]int{threads, 1, 1}
}

func ceilDiv(a, b int) int {
	return (a + b - 1) / b
}

func flag(on bool) uint32 {
	if on {
		return 1
	}
	return 0
}

// packsOf counts the 16-byte packs that an array touches.
func packsOf(data cuda.Ptr, bytes int) int {
	return ceilDiv(int(data%packBytes)+bytes, packBytes)
}

// resident returns how many blocks fill the GPU, but no more than there are tiles.
func resident(gpu GPU, threads, tiles int) int {
	return max(1, min(tiles, gpu.SMs*max(1, gpu.ThreadsPerSM/threads)))
}

// inSlabs is the Writer of an output in which each block has its own run of bytes.
func inSlabs(bytes int) func(int) int {
	return func(offset int) int { return offset / bytes }
}

// afterResult is the Writer of a result followed by a partial one for each block.
func afterResult(bytes int) func(int) int {
	return func(offset int) int { return offset/bytes - 1 }
}
