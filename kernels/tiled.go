package kernels

import (
	"cmp"
	"math/rand/v2"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/mathref/floats"
)

// As in tiled.cu.
const (
	tileRows     = 2 * wgmmaARows
	tileColumns  = wgmmaBRows
	boxColumns   = swizzleRowBytes / 2
	integerBoxes = 2
	randomBoxes  = 8
	tiledMapsEnd = 2 * cuda.TensorMapBytes
)

func missingPairs(gpu GPU) string {
	why := missingHopper(gpu)
	if why == "" && gpu.SMs%2 != 0 {
		return "needs an even number of SMs"
	}
	return why
}

func tiledProduct(rng *rand.Rand) PerSM {
	const rows, integerDepth, randomDepth = tileRows + tileColumns, integerBoxes * boxColumns, randomBoxes * boxColumns
	t := tensorBFloat16
	k := sustained(rng, "tiled", "wgmma_tiled", lengths{integerBoxes + 1, integerBoxes, 128}, always(2*tileRows*tileColumns*boxColumns))
	k.extraThreads = 4 * warpSize
	k.scratchBytes = always(2 * tileRows * tileColumns)
	k.Link = linkTiledMaps

	integers := t.integers(rng, rows, integerDepth)
	random := Array{t.stored, append(t.sweptRows(rng, 0, tileRows, tileRows, randomDepth), t.partnerRows(rng, tileColumns, randomDepth)...)}
	k.Operands = make([]byte, tiledMapsEnd, tiledMapsEnd+len(integers.Data)+len(random.Data))
	for row := range rows {
		k.Operands = append(k.Operands, integers.Slice(row*integerDepth, (row+1)*integerDepth).Data...)
		k.Operands = append(k.Operands, random.Slice(row*randomDepth, (row+1)*randomDepth).Data...)
	}

	sums := productOfRows(integers, tileRows, integerDepth)
	var checksums warpChecksums
	for warp := range checksums {
		own := sums[warp*warpRows*tileColumns:][:warpRows*tileColumns]
		checksums[warp] = t.checksum(own) + storedChecksum(own)
	}
	k.Answer = always(checksums.answer())
	return k
}

// storedChecksum is that of a warp's rows once they are rounded, stored and added again.
func storedChecksum(sums []float64) (checksum uint32) {
	const perPack = packBytes / 2
	for i, x := range sums {
		stored := uint32(floats.BFloat16.Bits(2*x)) << (i % 2 * 16)
		checksum += stored * uint32(2*(i/perPack)+1)
	}
	return checksum
}

func linkTiledMaps(gpu GPU, operands []byte, at PerSMBuffers) error {
	in := cuda.BFloat16Matrix{Data: at.Operands.Add(tiledMapsEnd), Rows: tileRows + tileColumns, Columns: (integerBoxes + randomBoxes) * boxColumns}
	out := cuda.BFloat16Matrix{Data: at.Scratch, Rows: perSMBlocks(gpu) * tileRows, Columns: tileColumns}
	return cmp.Or(in.EncodeMap(operands, tileRows), out.EncodeMap(operands[cuda.TensorMapBytes:], warpRows))
}
