package kernels

import (
	"math/rand/v2"
	"slices"
)

// As in swizzle.cuh.
const (
	swizzleRowBytes = 128
	wgmmaARows      = 64
	wgmmaBRows      = 256
	warpRows        = 16
)

// hopperParts lists the types of wgmma, and the tiled product. check-instructions.sh
// holds the images to this list.
func hopperParts(rng *rand.Rand) []Part {
	part := func(name, kernel string, t tensorType) Part {
		return Part{name, missingHopper, []PerSM{wgmma(rng, kernel, t)}}
	}
	return []Part{
		part(WGMMAFloat16, "wgmma_float16", tensorFloat16),
		part(WGMMABFloat16, "wgmma_bfloat16", tensorBFloat16),
		part(WGMMAFP8, "wgmma_e4m3", tensorE4M3),
		{TiledProduct, missingPairs, []PerSM{tiledProduct(rng)}},
		part(WGMMA+"tf32", "wgmma_tf32", tensorTF32),
		part(WGMMA+"int8", "wgmma_int8", tensorInt8),
		part(WGMMA+"e5m2", "wgmma_e5m2", tensorE5M2),
	}
}

func missingHopper(gpu GPU) string {
	switch {
	case gpu.Arch != 90:
		return "only compute capability 9.0 has it"
	case NeedCompiling(gpu):
		return "needs the sm_90a image, which CUDA_FORCE_PTX_JIT rules out"
	}
	return ""
}

// wgmma plans WarpgroupProducts in wgmma.cu.
func wgmma(rng *rand.Rand, kernel string, t tensorType) PerSM {
	const warpgroups = smWarps / 4
	depth := swizzleRowBytes / t.stored.size
	k := sustained(rng, "wgmma", kernel, lengths{2, 1, 8}, always(warpgroups*2*wgmmaARows*wgmmaBRows*depth))

	integers := t.integers(rng, wgmmaARows+wgmmaBRows, depth)
	k.Operands = slices.Concat(
		integers.Data,
		t.sweptRows(rng, 0, wgmmaARows, wgmmaARows, depth), t.partnerRows(rng, wgmmaBRows, depth),
		t.partnerRows(rng, wgmmaARows, depth), t.sweptRows(rng, 0, wgmmaBRows, wgmmaBRows, depth),
	)

	sums := productOfRows(integers, wgmmaARows, depth)
	var checksums warpChecksums
	for warp := range checksums {
		checksums[warp] = t.checksum(sums[warp%4*warpRows*wgmmaBRows:][:warpRows*wgmmaBRows])
	}
	k.Answer = always(checksums.answer())
	return k
}
