#!/bin/sh

# The tarball's installer, which follows the hooks in one file. It uses the packages' paths,
# which the units name, and not /usr/local/bin, where leptonai/gpud puts its own binary.

root=${DESTDIR:+$(realpath -m "$DESTDIR")}
list=$root/usr/share/gpud/installed-files
settings=$root/etc/gpud/gpud.toml

is_packaged() {
	grep -qsx /usr/bin/gpud "$root/var/lib/dpkg/info/gpud.list" || { [ -z "$root" ] && rpm -q gpud >/dev/null 2>&1; }
}

destination() {
	case $1 in
	share/zsh/*) [ ! -e "$root/etc/debian_version" ] || set -- share/zsh/vendor-completions/_gpud ;;
	esac
	echo "/usr/$1"
}

# It removes the files that standard input names, and those of our own directories that they leave empty.
remove_files() {
	while IFS= read -r path; do
		if [ "$path" != /usr/bin/gpud ] || ! is_lepton "$path"; then rm -f "$root$path"; fi
	done
	find "$root/usr/share/gpud" "$root/usr/share/doc/gpud" "$root/usr/share/licenses/gpud" -type d -empty -delete 2>/dev/null || true
}

# build.sh lists each file with its mode. What lies here may be more, as in /usr/local, and none can be run on a noexec mount.
manifest() { printf '%s\n' "${shipped:?}"; }

check_files() {
	manifest | while read -r mode file; do
		[ -f "$file" ] || refuse "$PWD/$file is missing. Unpack the whole tarball, and run the install.sh in it."
	done
}

put_files() {
	manifest | while read -r mode file; do
		path=$(destination "$file")
		# In one step, since a job's prolog may run the old one at any time.
		install -D -m "$mode" "$file" "$root$path.new"
		mv -f "$root$path.new" "$root$path"
		echo "$path" >&3
	done 3>"$list.new"
	if [ -e "$list" ]; then grep -vxFf "$list.new" "$list" | remove_files; fi
	mv "$list.new" "$list"
	[ -e "$settings" ] || install -D -m 644 etc/gpud/gpud.toml "$settings"
}

case "$*" in
"" | --remove | --purge) ;;
*)
	say "usage: install.sh [--remove | --purge]. It installs or upgrades gpud under /usr, or under \$DESTDIR/usr."
	exit 2
	;;
esac
[ -n "$root" ] || [ "$(id -u)" = 0 ] || refuse "only root can install. Use sudo, or run bin/gpud where it lies."
if is_packaged; then refuse "a package has installed gpud here. Upgrade or remove it with the package manager."; fi
umask 022

if [ $# = 0 ]; then
	cd "$(dirname "$0")" || exit
	check_files
	before_install
	mkdir -p "$root/usr/share/gpud"
	put_files
	after_install
	exit
fi
if [ -e "$list" ]; then
	before_remove
	{ cat "$list" && rm "$list"; } | remove_files
elif [ "$1" = --remove ]; then
	refuse "the tarball is not installed here, so there is nothing to remove."
fi
if [ "$1" = --purge ]; then
	purge
	rm -f "$settings"
	rmdir "$root/etc/gpud" 2>/dev/null || true
fi
