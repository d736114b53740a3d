//go:build integration

// Package packages tests what 'make dist' makes, with the programs that install and use it.
package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

const older, newer = "1.0.0", "1.0.1"

func TestMain(m *testing.M) {
	simtest.Main(m)
}

func checkout(t *testing.T) string {
	root, err := simtest.Root()
	simtest.Check(t, err)
	return root
}

// tool returns the path of something that 'make tools' installs.
func tool(t *testing.T, name string) string {
	return strings.TrimSpace(run(t, "make", "-s", "-C", checkout(t), "--eval", "tools-path: ; @echo $(TOOLS)", "tools-path")) + "/" + name
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return output(t, exec.CommandContext(t.Context(), program, args...))
}

// output returns all that a command prints, and ends the test unless it succeeds.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// refuses ends the test unless a command fails with these words.
func refuses(t *testing.T, cmd *exec.Cmd, words string) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), words) {
		t.Fatalf("%s ended with %v, want a refusal with %q:\n%s", cmd, err, words, out)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	simtest.Check(t, err)
	return string(data)
}

func write(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	simtest.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	simtest.Check(t, os.WriteFile(path, []byte(content), mode))
}

// copySources returns a new directory with the checkout's files, as a user with a strict umask would have them.
func copySources(t *testing.T) string {
	dir := t.TempDir()
	run(t, "bash", "-c", `set -o pipefail; umask 077; cd "$0" && git ls-files -z --cached --others --exclude-standard |
		tar --null --ignore-failed-read -T - -c | tar -C "$1" --touch --no-same-permissions --no-same-owner -x`, checkout(t), dir)
	return dir
}

func makeDist(t *testing.T, sources, version, into, umask string) {
	run(t, "sh", "-c", `umask $0 && exec make "$@"`, umask, "-s", "-C", sources,
		"dist", "VERSION=v"+version, "SOURCE_DATE_EPOCH=1700000000", "DIST="+into, "DIST_WORK="+t.TempDir())
}

// made holds the versions that this run has built. No test here is parallel.
var made = map[string]bool{}

// release returns the directory of a release, which the first test to ask makes. The older one is the
// checkout's. The newer one has another line in its settings, and more folders under deploy and docs.
func release(t *testing.T, version string) string {
	sources := checkout(t)
	dir := filepath.Join(sources, "bin/test-releases", version)
	if made[version] {
		return dir
	}
	if version == newer {
		sources = copySources(t)
		settings := sources + "/deploy/packages/gpud.toml"
		write(t, settings, read(t, settings)+"# newer\n", 0o644)
		write(t, sources+"/deploy/example/script", "", 0o700)
		write(t, sources+"/deploy/example/rules.yml", "", 0o600)
		write(t, sources+"/deploy/example/rules_test.yml", "", 0o600)
		write(t, sources+"/docs/example/images/page.png", "\x89PNG", 0o600)
	}
	makeDist(t, sources, version, dir, "022")
	made[version] = true
	return dir
}

// unpack returns the directory that a tarball unpacks to under dir.
func unpack(t *testing.T, version, arch, dir string) string {
	name := fmt.Sprintf("gpud-%s-linux-%s", version, arch)
	run(t, "tar", "-C", dir, "-xf", filepath.Join(release(t, version), name+".tar.gz"))
	return filepath.Join(dir, name)
}

// onNode returns a command on a simulated node, outside the checkout.
func onNode(t *testing.T, program string, args ...string) *exec.Cmd {
	node := simtest.NewNode(t, "gpus 2")
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Dir = node.Env, node.Dir
	return cmd
}

func passesSelftest(t *testing.T, binary, version string) {
	t.Helper()
	simtest.Holds(t, output(t, onNode(t, binary, "--version")), "gpud version v"+version+" (sm_60 ", " sm_90 ")
	simtest.Holds(t, output(t, onNode(t, binary, "selftest")), "\nhealthy: 2 GPUs, standard level")
}
