package kernels

import (
	"math/rand/v2"
	"slices"
)

// Names of parts that others refer to.
const (
	MMAFloat16    = "float16"
	MMABFloat16   = "bfloat16"
	MMAFP8        = "fp8"
	WGMMA         = "wgmma " // and a type
	WGMMAFloat16  = WGMMA + "float16"
	WGMMABFloat16 = WGMMA + "bfloat16"
	WGMMAFP8      = WGMMA + "e4m3"
	TiledProduct  = "tiled product"
	Mixed         = "mixed"
)

// TensorParts lists each path to the tensor cores in each of its types, and once more
// with the scalar units at work beside it.
func TensorParts(rng *rand.Rand) []Part {
	scalar := DrawScalarOperands(rng)
	mixed := func(name string, alone Part) Part {
		k := alone.Kernels[0].Beside(scalar)
		return Part{name, alone.Missing, []PerSM{k}}
	}
	mma, hopper := mmaParts(rng), hopperParts(rng)
	return slices.Concat(mma, hopper, []Part{mixed(Mixed, mma[0]), mixed(WGMMA+Mixed, hopper[0])})
}

// TensorPathsMissed names the card's instructions for tensor work that no part runs, if there are any.
func TensorPathsMissed(gpu GPU) string {
	switch major := gpu.Arch / 10; {
	case major == 9 && missingHopper(gpu) != "":
		return "FP8 and the wgmma tensor instructions"
	case major == 9 && missingPairs(gpu) != "":
		return "bulk tensor copies"
	case major == 10, major == 11:
		return "FP8 and the tcgen05 tensor instructions"
	case major > 12:
		return "tensor instructions that are newer than gpud"
	}
	return ""
}

// mmaParts lists the types of mma.sync. check-instructions.sh holds the images to this list.
func mmaParts(rng *rand.Rand) []Part {
	return []Part{
		newPart(MMAFloat16, 70, mma(rng, "float16", tensorFloat16, 16, 16, 16)),
		newPart(MMABFloat16, 80, mma(rng, "bfloat16", tensorBFloat16, 16, 16, 16)),
		newPart("tf32", 80, mma(rng, "tf32", tensorTF32, 16, 16, 8)),
		newPart("int8", 75, mma(rng, "int8", tensorInt8, 16, 16, 16)),
		{MMAFP8, missingFP8, []PerSM{mma(rng, "fp8", tensorE4M3, 16, 8, 32)}},
		newPart("float64", 80, mma(rng, "float64", tensorFloat64, 8, 8, 4)),
	}
}

func missingFP8(gpu GPU) string {
	if gpu.Arch > 89 && gpu.Arch/10 != 12 {
		return "mma.sync runs it as float16 on this card"
	}
	return FromArch(89)(gpu)
}

// mma plans Products in tensor.cu, whose instruction multiplies rows × depth by depth × columns.
func mma(rng *rand.Rand, name string, t tensorType, rows, columns, depth int) PerSM {
	// The eight warps of one batch take four sets of each kind.
	const firstSteps, sets, setsPerSweep = 2, 16, 4
	aRows, bRows := 2*rows, 4*columns
	k := sustained(rng, "tensor", "tensor_"+name, lengths{firstSteps + 1, firstSteps, 128}, always(smWarps*2*aRows*bRows*depth))

	integers := t.integers(rng, aRows+bRows, depth)
	k.Operands = integers.Data
	for pair := range sets / 2 {
		turn := pair % setsPerSweep
		k.Operands = append(k.Operands, t.sweptRows(rng, turn*aRows, aRows, setsPerSweep*aRows, depth)...)
		k.Operands = append(k.Operands, t.partnerRows(rng, bRows+aRows, depth)...)
		k.Operands = append(k.Operands, t.sweptRows(rng, turn*bRows, bRows, setsPerSweep*bRows, depth)...)
	}

	sums := mapped(productOfRows(integers, aRows, depth), func(_ int, x float64) float64 { return firstSteps * x })
	var checksums warpChecksums
	for warp := range checksums {
		checksums[warp] = t.checksum(sums)
	}
	k.Answer = always(checksums.answer())
	return k
}
