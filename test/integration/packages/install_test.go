//go:build integration

package packages

import (
	"os"
	"os/exec"
	"regexp"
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
	eachFormat(t, func(t *testing.T, r *scratchRoot) {
		zsh := "usr/share/zsh/site-functions/_gpud"
		if r.format != "rpm" {
			r.write("etc/debian_version", "12\n")
			zsh = "usr/share/zsh/vendor-completions/_gpud"
		}
		files := []string{
			binary, service, zsh, "usr/lib/systemd/system/gpud.socket", "usr/lib/tmpfiles.d/gpud.conf", "usr/share/man/man1/gpud.1.gz",
			"usr/share/bash-completion/completions/gpud", "usr/share/fish/vendor_completions.d/gpud.fish",
			"usr/share/doc/gpud", "usr/share/gpud", "usr/share/licenses/gpud",
		}
		r.install(older)
		r.expect(true, append(files, settings, "usr/share/doc/gpud/README.md", "usr/share/doc/gpud/docs/install.md",
			"usr/share/gpud/systemd/metrics.conf", "usr/share/gpud/slurm/gpud-prolog")...)
		r.expect(false, enabled, "usr/share/gpud/packages")
		run(t, "diff", "-r", "--exclude=.*", checkout(t)+"/docs", r.path("usr/share/doc/gpud/docs"))
		for _, page := range regexp.MustCompile(`/usr/share/doc/gpud/\S+\.md`).FindAllString(read(t, r.path(settings))+read(t, checkout(t)+"/deploy/packages/hooks.sh"), -1) {
			r.expect(true, page)
		}
		passesSelftest(t, r.path(binary), older)
		run(t, "systemd-tmpfiles", append([]string{"--root=" + r.root}, strings.Fields(read(t, r.path("run/fake/tmpfiles")))...)...)
		simtest.Equal(t, "the leases' directory", run(t, "stat", "-c", "%a %U", r.path("run/lock/gpud")), "1777 root\n")

		r.write(settings, "expect_gpus = 8\n")
		r.write(history, "kept")
		r.write(history+".damaged-20260101T000000.000", "kept")
		r.install(newer)
		simtest.Holds(t, run(t, r.path(binary), "--version"), newer)
		simtest.Equal(t, "the settings", read(t, r.path(settings)), "expect_gpus = 8\n")
		simtest.Equal(t, "the files of deploy", run(t, "sh", "-c", `cd "$0" && stat -c '%n %a %U' . *`, r.path("usr/share/gpud/example")),
			". 755 root\nrules.yml 644 root\nscript 755 root\n")
		simtest.Equal(t, "a picture in the manual", read(t, r.path("usr/share/doc/gpud/docs/example/images/page.png")), "\x89PNG")
		r.install(older)
		r.expect(false, "usr/share/gpud/example", "usr/share/doc/gpud/docs/example")

		r.start(service)
		r.remove("--remove")
		r.expect(false, append(files, enabled, "etc/systemd/system/sockets.target.wants/gpud.socket")...)
		r.expect(true, history)
		simtest.Equal(t, "systemd, which is not running, was told", r.told(), "")
		if r.format == "rpm" {
			r.expect(true, settings+".rpmsave")
			return
		}
		r.expect(true, settings)
		r.remove("--purge")
		r.expect(false, "var/lib/gpud", settings)
	})
}

func TestUpgradeRestartsARunningDaemonAndReloadsOnlyIfThatIsSafe(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *scratchRoot) {
		r.boot()
		simtest.Holds(t, r.install(older), "/dev/char has no link to /dev/nvidiactl", "enable --now --no-reload gpud")
		r.install(newer)
		simtest.Equal(t, "with no daemon, systemd was told", r.told(), "")

		r.start(service)
		simtest.Holds(t, r.install(older), "can take the GPUs from running containers", "systemd is not reloaded")
		simtest.Equal(t, "with no links, systemd was told", r.told(), "try-restart gpud.service")

		r.linkDevices()
		simtest.Equal(t, "it warns", strings.Contains(r.install(newer), "/dev/char"), false)
		simtest.Equal(t, "with links, systemd was told", r.told(), "daemon-reload; try-restart gpud.service")
		r.expect(true, enabled)

		r.remove("--remove")
		simtest.Equal(t, "at removal, systemd was told", r.told(), "stop gpud.socket gpud.service")
	})
}

func TestAManagerThatWouldReloadUnderContainersIsRefused(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *scratchRoot) {
		r.boot()
		r.write("run/fake/containers", "docker-0123.scope loaded active running\n")
		if r.format != "rpm" {
			r.install(older)
			r.remove("--purge")
			if r.format == "tarball" {
				return
			}
			r.write(reloads, "/usr/lib/systemd/system libc6/noawait\n")
		}
		refuses(t, r.installer(older), "Drain the node first")
		r.expect(false, binary)

		allowed := r.installer(older)
		allowed.Env = append(allowed.Env, "GPUD_ALLOW_RELOAD=1")
		output(t, allowed)
		refuses(t, r.remover("--remove"), "Drain the node first")
		r.expect(true, binary)

		r.linkDevices()
		r.remove("--remove")
		simtest.Equal(t, "systemd was reloaded", strings.Contains(r.told(), "reload"), false)
	})
}

const leptonBinary = "\x7fELF\x00path\tgithub.com/leptonai/gpud/cmd/gpud\n"

func TestLeptonsGPUdIsLeftAlone(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *scratchRoot) {
		const unit = "/etc/systemd/system/gpud.service"
		theirs := map[string]string{
			unit:                 "[Service]\nExecStart=/usr/local/bin/gpud run $FLAGS\n[Install]\nWantedBy=multi-user.target\n",
			"usr/local/bin/gpud": leptonBinary, "usr/sbin/gpud": leptonBinary, "etc/default/gpud": "FLAGS=\n",
			"var/lib/gpud/gpud.state": "state", "var/lib/gpud/packages/one/init.sh": "package", "var/log/gpud.log": "log",
		}
		for name, content := range theirs {
			r.write(name, content)
		}
		r.boot()
		r.linkDevices()
		r.start(unit)

		simtest.Holds(t, r.install(older), "leptonai/gpud is here too", "gpud-selftest")
		simtest.Equal(t, "at install, systemd was told", r.told(), "")

		const ours = "/usr/share/gpud/systemd/gpud-selftest"
		run(t, "systemctl", "--root="+r.root, "enable", ours+".socket")
		r.start(ours + ".service")
		simtest.Holds(t, read(t, r.path(ours+".service")), "\nRequires=gpud-selftest.socket\n", "\nEnvironment=GPUD_STATE_DIR=/var/lib/gpud-selftest\n")
		r.write("var/lib/gpud-selftest/history.db", "")
		r.write("var/lib/gpud-selftest/recorder/00000001-20260301T030000Z-10s.jsonl.gz", "")
		r.install(newer)
		simtest.Equal(t, "at an upgrade, systemd was told", r.told(), "daemon-reload; try-restart gpud-selftest.service")

		r.remove("--purge")
		simtest.Equal(t, "at removal, systemd was told", r.told(), "stop gpud.socket; stop gpud-selftest.socket gpud-selftest.service")
		simtest.Equal(t, "our links", run(t, "find", r.path("etc/systemd"), "-name", "gpud-selftest*"), "")
		r.expect(r.format == "rpm", "var/lib/gpud-selftest")
		r.expect(true, enabled)
		for name, content := range theirs {
			simtest.Equal(t, name, read(t, r.path(name)), content)
		}
	})
}

func TestLeptonsDaemonIsLeftAloneThoughItsUnitFileIsGone(t *testing.T) {
	r := newScratchRoot(t, "deb")
	r.boot()
	r.write("run/fake/gpud.service", "ExecStart={ path=/usr/sbin/gpud ; argv[]=/usr/sbin/gpud run $FLAGS }\n")
	r.install(older)
	r.remove("--purge")
	simtest.Equal(t, "systemd was told", r.told(), "stop gpud.socket")
}

func TestLeptonsUnitStaysEnabledWithoutSystemd(t *testing.T) {
	r := newScratchRoot(t, "deb")
	r.write("etc/systemd/system/gpud.service", "[Service]\nExecStart=/usr/sbin/gpud run\n[Install]\nWantedBy=multi-user.target\n")
	r.start("/etc/systemd/system/gpud.service")
	r.install(older)
	r.remove("--purge")
	r.expect(true, enabled)
}

func TestLeptonsBinaryIsNotOverwritten(t *testing.T) {
	eachFormat(t, func(t *testing.T, r *scratchRoot) {
		r.write(binary, leptonBinary)
		refuses(t, r.installer(older), "would be overwritten")
		simtest.Equal(t, binary, read(t, r.path(binary)), leptonBinary)
	})
}

func TestTarballInstallsUnderDESTDIRButNotOverAPackage(t *testing.T) {
	r := newScratchRoot(t, "deb")
	installer := func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "env", append([]string{"DESTDIR=" + r.root, unpack(t, newer, runtime.GOARCH, t.TempDir()) + "/install.sh"}, args...)...)
	}
	refuses(t, installer("--remove"), "not installed")
	refuses(t, installer("--prefix", "/opt"), "usage")
	output(t, installer())
	r.expect(true, binary, settings, service)
	output(t, installer("--purge"))
	r.expect(false, binary, settings, service)

	r.install(older)
	refuses(t, installer(), "package manager")
}

func TestTarballInstallsItsOwnFilesWhereverItLies(t *testing.T) {
	r := newScratchRoot(t, "tarball")
	tree := strings.TrimPrefix(unpack(t, older, runtime.GOARCH, r.path("tmp")), r.root)
	// As if unpacked into /usr/local, and on a noexec mount.
	r.write(tree+"/bin/cat", "another's")
	simtest.Check(t, os.Chmod(r.path(tree+"/bin/gpud"), 0o644))
	output(t, r.command(tree+"/install.sh"))
	simtest.Equal(t, "cat was overwritten", read(t, r.path("usr/bin/cat")) == "another's", false)
	simtest.Equal(t, "the modes", run(t, "stat", "-c", "%a", r.path(binary), r.path(service)), "755\n644\n")

	simtest.Check(t, os.Rename(r.path(tree+"/install.sh"), r.path("tmp/install.sh")))
	refuses(t, r.command("/tmp/install.sh"), "Unpack the whole tarball")
	r.expect(true, binary, service)
}
