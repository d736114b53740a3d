#!/bin/bash
# Reads the disassembly, and fails unless each tensor kernel holds the instruction
# that the tensor check claims to test. Keep it in step with TensorTypes in tensor.go.
set -euo pipefail

found=$(cuobjdump -sass "$(dirname "$0")/images/tensor.fatbin" | awk '
	/arch = / { arch = substr($3, 4) }
	/Function :/ { kernel = $3 }
	{ for (i = 1; i <= NF; i++) if ($i ~ /^[A-Z]MMA\./) print arch, kernel, $i }' | sort -u)

expect() {
	local kernel=$1 instruction=$2 arch
	for arch in "${@:3}"; do
		if ! grep -Eq "^$arch tensor_$kernel $instruction" <<<"$found"; then
			echo "tensor_$kernel for sm_$arch has no instruction like $instruction" >&2
			exit 1
		fi
	done
}

expect float16 HMMA 70 75 80 89 90 100 120
expect rate HMMA 70 75 80 89 90 100 120
expect int8 IMMA 75 80 89 90 100 120
expect bfloat16 'HMMA.*BF16' 80 89 90 100 120
expect tf32 'HMMA.*TF32' 80 89 90 100 120
expect float64 DMMA 80 89 90 100 120
expect fp8 'QMMA.*E4M3' 89 120
# Here FP8 is converted and multiplied as float16, so the check skips it.
expect fp8 'HMMA.16816.F32$' 90 100
