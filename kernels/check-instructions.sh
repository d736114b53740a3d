#!/bin/bash
# Reads the disassembly, and fails unless each kernel holds the instructions that its
# part claims to test. Keep it in step with the parts in tensor.go, wgmma.go and cache.go.
set -euo pipefail

found=$(for image in tensor wgmma tiled cache; do cuobjdump -sass "$(dirname "$0")/images/$image.fatbin"; done | awk '
	/arch = / { arch = substr($3, 4) }
	/Function :/ { kernel = $3 }
	$1 ~ /^\/\*[0-9a-f]+\*\/$/ { print arch, kernel, ($2 ~ /^@/ ? $3 : $2) }' | sort -u)

expect() {
	local kernel=$1 instruction=$2 arch
	for arch in "${@:3}"; do
		if ! grep -Eq "^$arch $kernel $instruction" <<<"$found"; then
			echo "$kernel for sm_$arch has no instruction like $instruction" >&2
			exit 1
		fi
	done
}

expect tensor_float16 HMMA 70 75 80 89 90 100 120
expect tensor_int8 IMMA 75 80 89 90 100 120
expect tensor_bfloat16 'HMMA.*BF16' 80 89 90 100 120
expect tensor_tf32 'HMMA.*TF32' 80 89 90 100 120
expect tensor_float64 DMMA 80 89 90 100 120
expect tensor_fp8 'QMMA.*E4M3' 89 120
# Here FP8 is converted and multiplied as float16, so the check skips it.
expect tensor_fp8 'HMMA.16816.F32$' 90 100

expect wgmma_float16 'HGMMA.64x256x16.F32$' 90a
expect wgmma_bfloat16 'HGMMA.*BF16' 90a
expect wgmma_tf32 'HGMMA.*TF32' 90a
expect wgmma_int8 IGMMA 90a
expect wgmma_e4m3 'QGMMA.*E4M3' 90a
expect wgmma_e5m2 'QGMMA.*E5M2' 90a
for instruction in 'HGMMA.*BF16' 'UTMALDG.2D$' 'UTMALDG.*MULTICAST' UTMASTG UTMAREDG SYNCS STSM STAS USETMAXREG; do
	expect wgmma_tiled "$instruction" 90a
done

expect cache_local LDL 60 70 75 80 89 90 100 120
expect cache_local STL 60 70 75 80 89 90 100 120
expect cache_constant LDC 60 70 75 80 89 90 100 120
expect cache_async_copy LDGSTS 80 89 90 100 120
expect cache_shared_atomics ATOMS 60 70 75 80 89 90 100 120
