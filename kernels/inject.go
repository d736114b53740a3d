package kernels

import "github.com/gpud/gpud/internal/driver/cuda"

// FlipBit inverts one bit of a byte in device memory.
func FlipBit(at cuda.Ptr, bit int) Launch {
	return Launch{
		image: "inject", kernel: "flip_bit", threads: line(1), Blocks: 1,
		args: bytesOf(struct {
			at     cuda.Ptr
			bit, _ uint32
		}{at, uint32(bit), 0}),
	}
}
