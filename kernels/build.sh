#!/bin/bash
# Compiles the kernels into DIR, one fatbin for each .cu file, with nvcc 12.9.
# The result is the same, byte for byte, wherever it is built.
#
# Usage: kernels/build.sh DIR [NAME...]
set -euo pipefail

out=$(realpath -m "${1:?usage: kernels/build.sh DIR [NAME...]}")
shift
cd "$(dirname "$0")"

if ! nvcc --version 2>/dev/null | grep -q 'release 12\.9,'; then
	echo "The kernels are built with nvcc 12.9. Run 'make tools' to install it." >&2
	exit 1
fi

compile() {
	local out=$1 name=$2 arch targets=()
	if grep -q '^#include "swizzle.cuh"' "$name.cu"; then
		# No other card has these instructions, nor will any later one.
		targets+=("-gencode=arch=compute_90a,code=sm_90a")
	else
		for arch in 60 70 75 80 89 90 100 120; do
			targets+=("-gencode=arch=compute_$arch,code=sm_$arch")
		done
		# Cards with no cubin here are 11.0 or later, and compile this PTX themselves.
		targets+=("-gencode=arch=compute_90,code=compute_90")
	fi
	nvcc -std=c++17 -O3 -Iinclude -fatbin -Xfatbin -compress-all "${targets[@]}" \
		-Werror all-warnings -Wno-deprecated-gpu-targets "$name.cu" -o "$out/$name.fatbin" || return
	if cuobjdump -ptx "$out/$name.fatbin" | grep -E '_INTERNAL_|_GLOBAL__N_' >&2; then
		echo "$name.cu has a static or unnamed symbol, which ties its bytes to this directory." >&2
		return 1
	fi
}
export -f compile

mkdir -p "$out"
names=("$@")
[ $# -gt 0 ] || mapfile -t names < <(basename -s .cu ./*.cu)
# shellcheck disable=SC2016 # the inner shell expands them
printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'compile "$0" "$1"' "$out"
export LC_ALL=C

# Lists each kernel with the targets that it was built for, which the simulator keeps to.
for image in "$out"/*.fatbin; do
	cuobjdump -res-usage "$image" | awk '/^arch = / { target = $3 } /^ Function / { sub(":", "", $2); print $2, target }'
	cuobjdump -ptx "$image" | sed -n 's/^\.visible \.entry \(.*\)($/\1 compute_90/p'
done | awk '{ targets[$1] = targets[$1] " " $2 } END { for (kernel in targets) print kernel targets[kernel] }' | sort >"$out/targets.txt"
sha256sum build.sh ./*.cu include/*.cuh | sed 's| \./| |' >"$out/sources.sha256"
