#!/bin/bash
# Turns what 'git describe' printed into a version that dpkg and rpm both take, and sort as git does.
set -euo pipefail

described=${1%-dirty}
dirty=${1#"$described"}
ahead=
if [[ $described =~ ^(.+)-([0-9]+)-g([0-9a-f]+)$ ]]; then
	described=${BASH_REMATCH[1]} ahead=+git${BASH_REMATCH[2]}.${BASH_REMATCH[3]}
elif [[ $described =~ ^[0-9a-f]{4,}$ ]]; then
	ahead=+git$(git rev-list --count "$described").$described described=v0.0.0
elif [[ $dirty ]]; then
	ahead=+git0
fi

if [[ ! $described =~ ^v?([0-9]+\.[0-9]+\.[0-9]+)(-([0-9A-Za-z.-]+))?$ ]]; then
	echo "cannot make a package's version of \"$1\". Give one, as in: make dist VERSION=v1.2.3" >&2
	exit 2
fi
# A tilde sorts before the release itself.
early=${BASH_REMATCH[3]//-/.}
echo "${BASH_REMATCH[1]}${early:+~$early}$ahead${dirty:+.dirty}"
