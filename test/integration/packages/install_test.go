//go:build integration

package packages

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

const (
	binary   = "usr/bin/gpud"
	settings = "etc/gpud/gpud.toml"
	history  = "var/lib/gpud/history.db"
	service  = "/usr/lib/systemd/system/gpud.service"
	enabled  = "etc/systemd/system/multi-user.target.wants/gpud.service"
	reloads  = "var/lib/dpkg/triggers/File"
)

func TestInstallUpgradeRemoveAndPurgeWithoutSystemd(t *testing.T) {
	eachFormat(t, func(t *testing.T, m *machine) {
		zsh := "usr/share/zsh/site-functions/_gpud"
		if m.format != "rpm" {
			m.write("etc/debian_version", "12\n")
			zsh = "usr/share/zsh/vendor-completions/_gpud"
		}
		files := []string{
			binary, service, zsh, "usr/lib/systemd/system/gpud.socket", "usr/lib/tmpfiles.d/gpud.conf", "usr/share/man/man1/gpud.1.gz",
			"usr/share/bash-completion/completions/gpud", "usr/share/fish/vendor_completions.d/gpud.fish",
			"usr/share/doc/gpud", "usr/share/gpud",
		}
		m.install(older)
		m.expect(true, append(files, settings, "usr/share/doc/gpud/README.md", "usr/share/doc/gpud/docs/install.md",
			"usr/share/gpud/systemd/metrics.conf", "usr/share/gpud/slurm/gpud-prolog")...)
		m.expect(false, enabled, "usr/share/gpud/packages")
		passesSelftest(t, m.path(binary), older)
		run(t, "systemd-tmpfiles", append([]string{"--root=" + m.root}, strings.Fields(read(t, m.path("run/fake/tmpfiles")))...)...)
		simtest.Equal(t, "the leases' directory", run(t, "stat", "-c", "%a %U", m.path("run/lock/gpud")), "1777 root\n")

		m.write(settings, "expect_gpus = 8\n")
		m.write(history, "kept")
		m.write(history+".damaged-20260101T000000.000", "kept")
		m.install(newer)
		simtest.Holds(t, run(t, m.path(binary), "--version"), newer)
		simtest.Equal(t, "the settings", read(t, m.path(settings)), "expect_gpus = 8\n")
		simtest.Equal(t, "the files of deploy", run(t, "sh", "-c", `cd "$0" && stat -c '%n %a %U' . *`, m.path("usr/share/gpud/example")),
			". 755 root\nrules.yml 644 root\nscript 755 root\n")
		m.install(older)
		m.expect(false, "usr/share/gpud/example")

		m.start(service)
		m.remove("--remove")
		m.expect(false, append(files, enabled, "etc/systemd/system/sockets.target.wants/gpud.socket")...)
		m.expect(true, history)
		simtest.Equal(t, "systemd, which is not running, was told", m.told(), "")
		if m.format == "rpm" {
			m.expect(true, settings+".rpmsave")
			return
		}
		m.expect(true, settings)
		m.remove("--purge")
		m.expect(false, "var/lib/gpud", settings)
	})
}

func TestUpgradeRestartsARunningDaemonAndReloadsOnlyIfThatIsSafe(t *testing.T) {
	eachFormat(t, func(t *testing.T, m *machine) {
		m.boot()
		simtest.Holds(t, m.install(older), "/dev/char has no link to /dev/nvidiactl", "enable --now --no-reload gpud")
		m.install(newer)
		simtest.Equal(t, "with no daemon, systemd was told", m.told(), "")

		m.start(service)
		simtest.Holds(t, m.install(older), "can take the GPUs from running containers", "systemd is not reloaded")
		simtest.Equal(t, "with no links, systemd was told", m.told(), "try-restart gpud.service")

		m.linkDevices()
		simtest.Equal(t, "it warns", strings.Contains(m.install(newer), "/dev/char"), false)
		simtest.Equal(t, "with links, systemd was told", m.told(), "daemon-reload; try-restart gpud.service")
		m.expect(true, enabled)

		m.remove("--remove")
		simtest.Equal(t, "at removal, systemd was told", m.told(), "stop gpud.socket gpud.service")
	})
}

func TestAManagerThatWouldReloadUnderContainersIsRefused(t *testing.T) {
	eachFormat(t, func(t *testing.T, m *machine) {
		m.boot()
		m.write("run/fake/containers", "docker-0123.scope loaded active running\n")
		if m.format != "rpm" {
			m.install(older)
			m.remove("--purge")
			if m.format == "tarball" {
				return
			}
			m.write(reloads, "/usr/lib/systemd/system libc6/noawait\n")
		}
		m.refuses(m.installer(older), "Drain the node first")
		m.expect(false, binary)

		allowed := m.installer(older)
		allowed.Env = append(allowed.Env, "GPUD_ALLOW_RELOAD=1")
		output(t, allowed)
		m.refuses(m.remover("--remove"), "Drain the node first")
		m.expect(true, binary)

		m.linkDevices()
		m.remove("--remove")
		simtest.Equal(t, "systemd was reloaded", strings.Contains(m.told(), "reload"), false)
	})
}

const leptonBinary = "\x7fELF\x00path\tgithub.com/leptonai/gpud/cmd/gpud\n"

func TestLeptonsGPUdIsLeftAlone(t *testing.T) {
	eachFormat(t, func(t *testing.T, m *machine) {
		const unit = "/etc/systemd/system/gpud.service"
		theirs := map[string]string{
			unit:                 "[Service]\nExecStart=/usr/local/bin/gpud run $FLAGS\n[Install]\nWantedBy=multi-user.target\n",
			"usr/local/bin/gpud": leptonBinary, "usr/sbin/gpud": leptonBinary, "etc/default/gpud": "FLAGS=\n",
			"var/lib/gpud/gpud.state": "state", "var/lib/gpud/packages/one/init.sh": "package", "var/log/gpud.log": "log",
		}
		for name, content := range theirs {
			m.write(name, content)
		}
		m.boot()
		m.linkDevices()
		m.start(unit)

		simtest.Holds(t, m.install(older), "leptonai/gpud is here too", "gpud-selftest")
		simtest.Equal(t, "at install, systemd was told", m.told(), "")

		const ours = "/usr/share/gpud/systemd/gpud-selftest"
		run(t, "systemctl", "--root="+m.root, "enable", ours+".socket")
		m.start(ours + ".service")
		simtest.Holds(t, read(t, m.path(ours+".service")), "\nRequires=gpud-selftest.socket\n", "\nEnvironment=GPUD_STATE_DIR=/var/lib/gpud-selftest\n")
		m.write("var/lib/gpud-selftest/history.db", "")
		m.install(newer)
		simtest.Equal(t, "at an upgrade, systemd was told", m.told(), "daemon-reload; try-restart gpud-selftest.service")

		m.remove("--purge")
		simtest.Equal(t, "at removal, systemd was told", m.told(), "stop gpud.socket; stop gpud-selftest.socket gpud-selftest.service")
		simtest.Equal(t, "our links", run(t, "find", m.path("etc/systemd"), "-name", "gpud-selftest*"), "")
		m.expect(m.format == "rpm", "var/lib/gpud-selftest")
		m.expect(true, enabled)
		for name, content := range theirs {
			simtest.Equal(t, name, read(t, m.path(name)), content)
		}
	})
}

func TestLeptonsDaemonIsLeftAloneThoughItsUnitFileIsGone(t *testing.T) {
	m := newMachine(t, "deb")
	m.boot()
	m.write("run/fake/gpud.service", "ExecStart={ path=/usr/sbin/gpud ; argv[]=/usr/sbin/gpud run $FLAGS }\n")
	m.install(older)
	m.remove("--purge")
	simtest.Equal(t, "systemd was told", m.told(), "stop gpud.socket")
}

func TestLeptonsUnitStaysEnabledWithoutSystemd(t *testing.T) {
	m := newMachine(t, "deb")
	m.write("etc/systemd/system/gpud.service", "[Service]\nExecStart=/usr/sbin/gpud run\n[Install]\nWantedBy=multi-user.target\n")
	m.start("/etc/systemd/system/gpud.service")
	m.install(older)
	m.remove("--purge")
	m.expect(true, enabled)
}

func TestLeptonsBinaryIsNotOverwritten(t *testing.T) {
	eachFormat(t, func(t *testing.T, m *machine) {
		m.write(binary, leptonBinary)
		m.refuses(m.installer(older), "would be overwritten")
		simtest.Equal(t, binary, read(t, m.path(binary)), leptonBinary)
	})
}

func TestTarballInstallsUnderDESTDIRButNotOverAPackage(t *testing.T) {
	m := newMachine(t, "deb")
	installer := func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "env", append([]string{"DESTDIR=" + m.root, unpack(t, newer, runtime.GOARCH, t.TempDir()) + "/install.sh"}, args...)...)
	}
	m.refuses(installer("--remove"), "not installed")
	m.refuses(installer("--prefix", "/opt"), "usage")
	output(t, installer())
	m.expect(true, binary, settings, service)
	output(t, installer("--purge"))
	m.expect(false, binary, settings, service)

	m.install(older)
	m.refuses(installer(), "package manager")
}
