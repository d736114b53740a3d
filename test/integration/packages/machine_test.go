//go:build integration

package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/simtest"
)

// A machine is a scratch root with a shell and a few programs. The packages' scripts run chrooted in it, which needs root.
type machine struct {
	t            *testing.T
	root, format string
	env          []string
}

func eachFormat(t *testing.T, test func(*testing.T, *machine)) {
	for _, format := range []string{"deb", "rpm", "tarball"} {
		t.Run(format, func(t *testing.T) { test(t, newMachine(t, format)) })
	}
}

func newMachine(t *testing.T, format string) *machine {
	m := &machine{t: t, root: t.TempDir(), format: format, env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}}
	for _, dir := range strings.Fields("usr/bin usr/lib usr/lib64 dev/char tmp var/tmp run/lock var/lib/dpkg/info var/lib/dpkg/updates") {
		simtest.Check(t, os.MkdirAll(m.path(dir), 0o755))
	}
	for _, dir := range []string{"bin", "lib", "lib64"} {
		simtest.Check(t, os.Symlink("usr/"+dir, m.path(dir)))
	}
	m.device("dev/null", 1, 3)
	m.write("etc/passwd", "root:x:0:0::/:/bin/sh\n")
	m.write("etc/group", "root:x:0:\n")
	m.write("run/fake/log", "")
	m.write("run/fake/containers", "")
	m.write("var/lib/dpkg/info/libc6.list", "")
	m.write("var/lib/dpkg/status", "Package: libc6\nStatus: install ok installed\nVersion: 2.28-10\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n")
	m.addPrograms("sh", "cat", "dirname", "find", "grep", "id", "install", "mkdir", "mv", "rm", "rmdir", "stat", "systemctl")
	simtest.Check(t, os.Rename(m.path("usr/bin/systemctl"), m.path("usr/bin/real-systemctl")))
	write(t, m.path("usr/bin/systemctl"), read(t, "testdata/systemctl"), 0o755)
	// The real one needs /proc.
	write(t, m.path("usr/bin/systemd-tmpfiles"), "#!/bin/sh\necho \"$*\" >/run/fake/tmpfiles\n", 0o755)
	return m
}

func (m *machine) addPrograms(names ...string) {
	var paths []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		simtest.Check(m.t, err)
		paths = append(paths, path)
	}
	run(m.t, "cp", append([]string{"-Lt", m.path("usr/bin")}, paths...)...)
	for _, library := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(run(m.t, "ldd", paths...), -1) {
		if !m.has(library[1]) {
			write(m.t, m.path(library[1]), read(m.t, library[1]), 0o755)
		}
	}
}

func (m *machine) path(name string) string {
	return filepath.Join(m.root, name)
}

func (m *machine) write(name, content string) {
	write(m.t, m.path(name), content, 0o644)
}

func (m *machine) has(name string) bool {
	_, err := os.Lstat(m.path(name))
	return err == nil
}

// expect demands that each of some files is there, or that none is.
func (m *machine) expect(there bool, names ...string) {
	m.t.Helper()
	for _, name := range names {
		simtest.Equal(m.t, "there is "+name, m.has(name), there)
	}
}

func (m *machine) device(name string, major, minor uint32) {
	simtest.Check(m.t, syscall.Mknod(m.path(name), syscall.S_IFCHR|0o666, int(unix.Mkdev(major, minor))))
}

// boot has systemd run, beside a GPU's device file that has no link in /dev/char. Nothing opens that file.
func (m *machine) boot() {
	m.write("run/systemd/system/.keep", "")
	m.device("dev/nvidiactl", 195, 255)
}

func (m *machine) linkDevices() {
	simtest.Check(m.t, os.Symlink("../nvidiactl", m.path("dev/char/195:255")))
}

// start enables a service, and has it run with the command in its file.
func (m *machine) start(unit string) {
	run(m.t, "systemctl", "--root="+m.root, "enable", unit)
	m.write("run/fake/"+filepath.Base(unit), run(m.t, "grep", "^ExecStart=", m.path(unit)))
}

// told returns what systemd was told to do since the last call.
func (m *machine) told() string {
	defer m.write("run/fake/log", "")
	return strings.ReplaceAll(strings.TrimSpace(read(m.t, m.path("run/fake/log"))), "\n", "; ")
}

func (m *machine) command(args ...string) *exec.Cmd {
	program := map[string][]string{
		"deb":     {"dpkg", "--root=" + m.root, "--log=" + m.path("tmp/log"), "--force-confold", "--path-include=*"},
		"rpm":     {"rpm", "--root=" + m.root, "--dbpath=/var/lib/rpm", "--nodeps"},
		"tarball": {"chroot", m.root},
	}[m.format]
	cmd := exec.CommandContext(m.t.Context(), program[0], append(program[1:], args...)...)
	cmd.Env = m.env
	return cmd
}

func (m *machine) installer(version string) *exec.Cmd {
	switch dir := release(m.t, version); m.format {
	case "deb":
		return m.command("--install", fmt.Sprintf("%s/gpud_%s-1_%s.deb", dir, version, runtime.GOARCH))
	case "rpm":
		arch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
		return m.command("--upgrade", "--oldpackage", fmt.Sprintf("%s/gpud-%s-1.%s.rpm", dir, version, arch))
	default:
		return m.command(strings.TrimPrefix(unpack(m.t, version, runtime.GOARCH, m.path("tmp")), m.root) + "/install.sh")
	}
}

func (m *machine) install(version string) string {
	m.t.Helper()
	return output(m.t, m.installer(version))
}

// remover takes "--remove" or "--purge". rpm knows only the first.
func (m *machine) remover(how string) *exec.Cmd {
	return m.command(map[string][]string{
		"deb": {how, "gpud"}, "rpm": {"--erase", "gpud"}, "tarball": {"/tmp/gpud-" + older + "-linux-" + runtime.GOARCH + "/install.sh", how},
	}[m.format]...)
}

func (m *machine) remove(how string) {
	m.t.Helper()
	output(m.t, m.remover(how))
}

func (m *machine) refuses(cmd *exec.Cmd, words string) {
	m.t.Helper()
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), words) {
		m.t.Fatalf("%s ended with %v, want a refusal with %q:\n%s", cmd, err, words, out)
	}
}
