package kernels

import "github.com/gpud/gpud/internal/driver/cuda"

// Segmented folds along X, in blocks of X × Y × Z threads with one element each.
// The output is a t.Wide() for each row; [ReduceAnswer] gives it.
func Segmented(r Reduction, t Type, out, in cuda.Ptr, shape [3]int, blocks int) Launch {
	slab := shape[1] * shape[2] * t.Wide().size
	return Launch{
		image: "segmented", kernel: "segmented_" + t.name, threads: shape,
		args: bytesOf(struct {
			in, out   cuda.Ptr
			reduction Reduction
			_         uint32
		}{in: in, out: out, reduction: r}),
		Blocks: blocks, OutputBytes: blocks * slab, Writer: inSlabs(slab),
	}
}
