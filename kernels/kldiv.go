package kernels

import (
	"math"

	"github.com/gpud/gpud/internal/driver/cuda"
)

const klThreads = 256

// KLTile is how many terms a block takes at a time.
const KLTile = klThreads * 4 * packBytes / 4

// KLDivergence is PyTorch's kl_div(log(p), t, reduction="batchmean") on float32:
// Σ t (log t − log p) / rows. The output starts with the result, as a float64.
func KLDivergence(gpu GPU, out, p, t cuda.Ptr, rows, columns int, ticket cuda.Ptr) Launch {
	count := rows * columns
	// Its registers keep more from fitting an SM, and a second, partial wave of blocks is slow.
	gpu.ThreadsPerSM = min(gpu.ThreadsPerSM, 1024)
	blocks := resident(gpu, klThreads, ceilDiv(packsOf(p, 4*count)*4, KLTile))
	return Launch{
		image: "kldiv", kernel: "kldiv", threads: line(klThreads),
		args: bytesOf(struct {
			p, t        cuda.Ptr
			count       int
			scale       float64
			out, ticket cuda.Ptr
		}{p, t, count, math.Ln2 / float64(rows), out, ticket}),
		Blocks: blocks, OutputBytes: (1 + blocks) * 8, Writer: afterResult(8),
	}
}

// KLAnswer allows an error of 1e-6 × Σ t (1 + |log t| + |log p|) / rows.
func KLAnswer(p, t Array, rows int) Answer {
	var sum, size, underflow float64
	for i := range t.Len() {
		if target := t.At(i); target != 0 {
			logT, logP := math.Log(target), math.Log(p.At(i))
			sum += target * (logT - logP)
			size += target * (1 + math.Abs(logT) + math.Abs(logP))
			underflow += math.SmallestNonzeroFloat32
		}
	}
	return near(Float64, 1, func(int) (want, slack float64) {
		return sum / float64(rows), max(1e-6*size, underflow) / float64(rows)
	})
}
