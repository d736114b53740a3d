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

// A scratchRoot is a directory tree with a shell and a few programs. The packages' scripts run chrooted in it, which needs root.
type scratchRoot struct {
	t            *testing.T
	root, format string
	env          []string
}

func eachFormat(t *testing.T, test func(*testing.T, *scratchRoot)) {
	for _, format := range []string{"deb", "rpm", "tarball"} {
		t.Run(format, func(t *testing.T) { test(t, newScratchRoot(t, format)) })
	}
}

func newScratchRoot(t *testing.T, format string) *scratchRoot {
	r := &scratchRoot{t: t, root: t.TempDir(), format: format, env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}}
	for _, dir := range strings.Fields("usr/bin usr/lib usr/lib64 dev/char tmp var/tmp run/lock var/lib/dpkg/info var/lib/dpkg/updates") {
		simtest.Check(t, os.MkdirAll(r.path(dir), 0o755))
	}
	for _, dir := range []string{"bin", "lib", "lib64"} {
		simtest.Check(t, os.Symlink("usr/"+dir, r.path(dir)))
	}
	r.device("dev/null", 1, 3)
	r.write("etc/passwd", "root:x:0:0::/:/bin/sh\n")
	r.write("etc/group", "root:x:0:\n")
	r.write("run/fake/log", "")
	r.write("run/fake/containers", "")
	r.write("var/lib/dpkg/info/libc6.list", "")
	r.write("var/lib/dpkg/status", "Package: libc6\nStatus: install ok installed\nVersion: 2.28-10\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n")
	r.addPrograms("sh", "cat", "dirname", "find", "grep", "id", "install", "mkdir", "mv", "rm", "rmdir", "stat", "systemctl")
	simtest.Check(t, os.Rename(r.path("usr/bin/systemctl"), r.path("usr/bin/real-systemctl")))
	write(t, r.path("usr/bin/systemctl"), read(t, "testdata/systemctl"), 0o755)
	// The real one needs /proc.
	write(t, r.path("usr/bin/systemd-tmpfiles"), "#!/bin/sh\necho \"$*\" >/run/fake/tmpfiles\n", 0o755)
	return r
}

func (r *scratchRoot) addPrograms(names ...string) {
	var paths []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		simtest.Check(r.t, err)
		paths = append(paths, path)
	}
	run(r.t, "cp", append([]string{"-Lt", r.path("usr/bin")}, paths...)...)
	for _, library := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(run(r.t, "ldd", paths...), -1) {
		if !r.has(library[1]) {
			write(r.t, r.path(library[1]), read(r.t, library[1]), 0o755)
		}
	}
}

func (r *scratchRoot) path(name string) string {
	return filepath.Join(r.root, name)
}

func (r *scratchRoot) write(name, content string) {
	write(r.t, r.path(name), content, 0o644)
}

func (r *scratchRoot) has(name string) bool {
	_, err := os.Lstat(r.path(name))
	return err == nil
}

// expect demands that each of some files is there, or that none is.
func (r *scratchRoot) expect(there bool, names ...string) {
	r.t.Helper()
	for _, name := range names {
		simtest.Equal(r.t, "there is "+name, r.has(name), there)
	}
}

func (r *scratchRoot) device(name string, major, minor uint32) {
	simtest.Check(r.t, syscall.Mknod(r.path(name), syscall.S_IFCHR|0o666, int(unix.Mkdev(major, minor))))
}

// boot has systemd run, beside a GPU's device file that has no link in /dev/char. Nothing opens that file.
func (r *scratchRoot) boot() {
	r.write("run/systemd/system/.keep", "")
	r.device("dev/nvidiactl", 195, 255)
}

func (r *scratchRoot) linkDevices() {
	simtest.Check(r.t, os.Symlink("../nvidiactl", r.path("dev/char/195:255")))
}

// start enables a service, and has it run with the command in its file.
func (r *scratchRoot) start(unit string) {
	run(r.t, "systemctl", "--root="+r.root, "enable", unit)
	r.write("run/fake/"+filepath.Base(unit), run(r.t, "grep", "^ExecStart=", r.path(unit)))
}

// told returns what systemd was told to do since the last call.
func (r *scratchRoot) told() string {
	defer r.write("run/fake/log", "")
	return strings.ReplaceAll(strings.TrimSpace(read(r.t, r.path("run/fake/log"))), "\n", "; ")
}

func (r *scratchRoot) command(args ...string) *exec.Cmd {
	program := map[string][]string{
		"deb":     {"dpkg", "--root=" + r.root, "--log=" + r.path("tmp/log"), "--force-confold", "--path-include=*"},
		"rpm":     {"rpm", "--root=" + r.root, "--dbpath=/var/lib/rpm", "--nodeps"},
		"tarball": {"chroot", r.root},
	}[r.format]
	cmd := exec.CommandContext(r.t.Context(), program[0], append(program[1:], args...)...)
	cmd.Env = r.env
	return cmd
}

func (r *scratchRoot) installer(version string) *exec.Cmd {
	switch dir := release(r.t, version); r.format {
	case "deb":
		return r.command("--install", fmt.Sprintf("%s/gpud_%s-1_%s.deb", dir, version, runtime.GOARCH))
	case "rpm":
		arch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
		return r.command("--upgrade", "--oldpackage", fmt.Sprintf("%s/gpud-%s-1.%s.rpm", dir, version, arch))
	default:
		return r.command(strings.TrimPrefix(unpack(r.t, version, runtime.GOARCH, r.path("tmp")), r.root) + "/install.sh")
	}
}

func (r *scratchRoot) install(version string) string {
	r.t.Helper()
	return output(r.t, r.installer(version))
}

// remover takes "--remove" or "--purge". rpm knows only the first.
func (r *scratchRoot) remover(how string) *exec.Cmd {
	return r.command(map[string][]string{
		"deb": {how, "gpud"}, "rpm": {"--erase", "gpud"}, "tarball": {"/tmp/gpud-" + older + "-linux-" + runtime.GOARCH + "/install.sh", how},
	}[r.format]...)
}

func (r *scratchRoot) remove(how string) {
	r.t.Helper()
	output(r.t, r.remover(how))
}
