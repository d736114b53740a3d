#!/bin/bash
# Usage: build.sh VERSION OUTPUT WORK/ARCH/gpud...
# 'make dist' runs it, with a gpud for this machine in GPUD. Each package is made from the tree that the tarball holds.
set -euo pipefail
umask 022
export LC_ALL=C TZ=UTC

here=$PWD/deploy/packages
VERSION=$("$here/version.sh" "$1")
mkdir -p "$2"
output=$(realpath "$2")
shift 2

# copy FROM TO PATH... copies all but tests and hidden files. Of a mode it keeps what git does.
copy() {
	local from=$1 to=$2 file mode
	shift 2
	(cd "$from" && find "$@" \( -name '.*' -o -name packages -o -name testdata -o -name '*_test.*' \) -prune -o -xtype f -print0) |
		while IFS= read -rd '' file; do
			[[ -x $from/$file ]] && mode=755 || mode=644
			install -D -m $mode "$from/$file" "$to/$file"
		done
}

# write FILE takes standard input.
write() {
	mkdir -p "$(dirname "$1")"
	cat >"$1"
}

stage() {
	local tree=$1 binary=$2 unit shipped folders=(deploy/*/)
	install -D -m 755 "$binary" "$tree/bin/gpud"
	write "$tree/etc/gpud/gpud.toml" <"$here/gpud.toml"
	write "$tree/lib/tmpfiles.d/gpud.conf" <"$here/tmpfiles.conf"
	for unit in service socket; do
		write "$tree/lib/systemd/system/gpud.$unit" <systemd/gpud.$unit
		# The same under another name, for a machine where leptonai/gpud has this one.
		sed -e 's/gpud\.socket/gpud-selftest.socket/g' \
			-e 's|^StateDirectory=gpud$|&-selftest\nEnvironment=GPUD_STATE_DIR=/var/lib/gpud-selftest|' \
			systemd/gpud.$unit | write "$tree/share/gpud/systemd/gpud-selftest.$unit"
	done
	write "$tree/share/gpud/systemd/metrics.conf" <systemd/metrics.conf
	"$GPUD" __man "$(date -d "@$SOURCE_DATE_EPOCH" +%F)" | gzip -9n | write "$tree/share/man/man1/gpud.1.gz"
	"$GPUD" completion bash | write "$tree/share/bash-completion/completions/gpud"
	"$GPUD" completion zsh | write "$tree/share/zsh/site-functions/_gpud"
	"$GPUD" completion fish | write "$tree/share/fish/vendor_completions.d/gpud.fish"
	"$here/licenses.sh" "$tree"
	copy . "$tree/share/doc/gpud" README.md docs
	copy deploy "$tree/share/gpud" "${folders[@]#deploy/}"
	shipped=$(cd "$tree" && find bin lib share -type f -printf '%m %p\n' | sort -k 2)
	{ cat "$here/hooks.sh" && printf "\nshipped='%s'\n" "$shipped" && sed 1d "$here/install.sh"; } >"$tree/install.sh"
	chmod 755 "$tree/install.sh"
	find "$tree" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
}

# A package's script has no file to lean on, so each is all the hooks and one call.
script() {
	{ cat "$here/hooks.sh" && printf '\n%s\n' "$2"; } | write "$work/scripts/$1"
}

rm -f "$output"/gpud[-_]*.{tar.gz,deb,rpm} "$output/SHA256SUMS"
for binary; do
	work=$(dirname "$binary")
	ARCH=$(basename "$work")
	rm -rf "$work/tree"
	stage "$work/tree" "$binary"
	for hook in preinst postinst prerm postrm; do script $hook "dpkg_hook $hook \"\$1\""; done
	for hook in pre post preun; do script $hook "rpm_hook $hook \"\$1\""; done

	name=gpud-$VERSION-linux-$ARCH
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --format=gnu --transform "s/^tree/$name/" -c tree |
		gzip -n >"$output/$name.tar.gz"
	for packager in deb rpm; do
		(cd "$work" && ARCH=$ARCH VERSION=$VERSION "$NFPM" package -f "$here/nfpm.yaml" -p $packager -t "$output")
	done
done
cd "$output"
sha256sum gpud[-_]*.{tar.gz,deb,rpm} >SHA256SUMS
