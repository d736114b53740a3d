#!/bin/sh
# What the .deb, the .rpm and the tarball do around their files. Running jobs keep their
# GPUs, and nothing that belongs to leptonai/gpud, which has the same names, is touched.
set -eu

root=${DPKG_ROOT:-}
manual=/usr/share/doc/gpud/docs/install.md

say() { printf 'gpud: %s\n' "$@" >&2; }
refuse() { say "$@" && exit 1; }

systemd_runs() { [ -z "$root" ] && [ -d /run/systemd/system ]; }

# Go leaves a module's path in its binary. Ours holds this one nowhere.
is_lepton() { grep -qsF github.com/leptonai/gpud "$root$1"; }

has_foreign_unit() {
	[ -f "$root/etc/systemd/system/$1.service" ] && ! grep -qs '^ExecStart=/usr/bin/gpud serve' "$root/etc/systemd/system/$1.service"
}

has_lepton() { has_foreign_unit gpud || is_lepton /usr/local/bin/gpud || is_lepton /usr/sbin/gpud; }

# A service is ours only if both the file and what systemd has loaded say so.
is_ours() {
	! has_foreign_unit "$1" || return 1
	systemd_runs || return 0
	systemctl show --property=ExecStart "$1.service" 2>/dev/null | grep -qF '/usr/bin/gpud serve'
}

# At a reload systemd rewrites each container's device rules, and drops a device that it cannot find in /dev/char.
lacks_links() {
	for device in /dev/nvidia* /dev/nvidia-caps/*; do
		[ -c "$device" ] || continue
		[ -e "/dev/char/$(($(stat -L -c 0x%t "$device"))):$(($(stat -L -c 0x%T "$device")))" ] || return 0
	done
	return 1
}

warn_of_reload() {
	say "/dev/char has no link to $device, so 'systemctl daemon-reload' can take the GPUs from running containers." \
		"See $manual."
}

# It is for a package manager that reloads systemd by itself whenever a unit comes or goes.
refuse_harmful_reload() {
	systemd_runs && lacks_links && [ -z "${GPUD_ALLOW_RELOAD:-}" ] || return 0
	systemctl list-units --no-legend --state=running 'docker-*.scope' 'cri-containerd-*.scope' 'crio-*.scope' 'libpod-*.scope' |
		grep -q . || return 0
	refuse "containers are running, and /dev/char has no link to $device." \
		"The package manager would reload systemd, which can take their GPUs away." \
		"Drain the node first, or use the tarball, or set GPUD_ALLOW_RELOAD=1 to go ahead."
}

before_install() {
	# Where /usr/sbin is a link to /usr/bin, its older releases lie here.
	if is_lepton /usr/bin/gpud; then
		refuse "/usr/bin/gpud is leptonai/gpud, and would be overwritten. Move it to /usr/local/bin, or run ours from the tarball."
	fi
}

after_install() {
	if command -v systemd-tmpfiles >/dev/null; then
		systemd-tmpfiles ${root:+"--root=$root"} --create gpud.conf || say "cannot make /run/lock/gpud now. Its first user will."
	fi
	if has_lepton; then
		say "leptonai/gpud is here too, and is left alone. Run ours as /usr/bin/gpud, and its daemon as gpud-selftest." "See $manual."
	fi
	systemd_runs || return 0

	running=
	for name in gpud gpud-selftest; do
		if is_ours $name && systemctl is-active --quiet $name.service; then
			running=yes
			restart $name.service
		fi
	done
	[ -z "$running" ] || return 0
	if lacks_links; then warn_of_reload; fi
	has_lepton || say "to start the daemon, which also tests idle GPUs every hour: systemctl enable --now --no-reload gpud"
}

restart() {
	if systemctl show --property=NeedDaemonReload "$1" | grep -q =yes; then
		if lacks_links; then
			warn_of_reload
			say "systemd is not reloaded, so the new daemon runs under the old $1 until it is."
		else
			systemctl daemon-reload || say "cannot reload systemd."
		fi
	fi
	systemctl try-restart "$1" || say "the daemon did not start again. See: journalctl -u $1"
}

before_remove() {
	command -v systemctl >/dev/null || return 0
	for name in gpud gpud-selftest; do
		[ $name = gpud ] || [ -e "$root/etc/systemd/system/$name.service" ] || continue
		set -- $name.socket
		if is_ours $name; then set -- "$@" $name.service; fi
		if systemd_runs; then systemctl stop "$@" || say "cannot stop $*."; fi
		systemctl ${root:+"--root=$root"} --no-reload --quiet disable "$@" || say "cannot disable $*."
	done
}

# leptonai/gpud keeps its state in /var/lib/gpud too, so ours is removed by name.
purge() {
	for state in "$root/var/lib/gpud" "$root/var/lib/gpud-selftest"; do
		rm -f "$state/history.db" "$state"/history.db.damaged-* "$state/findings.json" "$state"/pending.json* "$state/pending.lock"
		rm -f "$state"/recorder/*.jsonl.gz "$state/recorder/draft"
		rmdir "$state/recorder" 2>/dev/null || true
	done
	rmdir "$root/var/lib/gpud-selftest" 2>/dev/null || true
	has_lepton || rmdir "$root/var/lib/gpud" 2>/dev/null || true
}

# dpkg reloads systemd only where systemd's own package has a trigger for that.
dpkg_reloads() { grep -qs '/lib/systemd/system ' "$root/var/lib/dpkg/triggers/File"; }

dpkg_hook() {
	case "$1 $2" in
	"preinst install" | "preinst upgrade")
		if dpkg_reloads; then refuse_harmful_reload; fi
		before_install
		;;
	"postinst configure") after_install ;;
	"prerm remove")
		if dpkg_reloads; then refuse_harmful_reload; fi
		before_remove
		;;
	"postrm purge") purge ;;
	esac
}

# rpm says how many versions will be left. systemd's rpm has a trigger that reloads it.
rpm_hook() {
	case "$1 $2" in
	"pre "*)
		refuse_harmful_reload
		before_install
		;;
	"post "*) after_install ;;
	"preun 0")
		refuse_harmful_reload
		before_remove
		;;
	esac
}
