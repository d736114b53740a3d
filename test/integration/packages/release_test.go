//go:build integration

package packages

import (
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/worker"
	"github.com/gpud/gpud/internal/workload/checks"
)

func TestReleaseIsWholeAndReproducible(t *testing.T) {
	again := t.TempDir()
	makeDist(t, copySources(t), older, again, "077")
	sums := read(t, release(t, older)+"/SHA256SUMS")
	simtest.Equal(t, "the sums of a second build", read(t, again+"/SHA256SUMS"), sums)
	simtest.Equal(t, "the files", run(t, "env", "-C", again, "LC_ALL=C", "sha256sum", "-c", "SHA256SUMS"),
		"gpud-1.0.0-linux-amd64.tar.gz: OK\ngpud-1.0.0-linux-arm64.tar.gz: OK\ngpud_1.0.0-1_amd64.deb: OK\n"+
			"gpud_1.0.0-1_arm64.deb: OK\ngpud-1.0.0-1.aarch64.rpm: OK\ngpud-1.0.0-1.x86_64.rpm: OK\n")
}

func TestBinariesAskLittleOfTheSystem(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		file, err := elf.Open(unpack(t, older, arch, t.TempDir()) + "/bin/gpud")
		simtest.Check(t, err)
		defer func() { _ = file.Close() }()
		simtest.Equal(t, "the machine", file.Machine, machine)

		needs, err := file.DynamicVersionNeeds()
		simtest.Check(t, err)
		simtest.Equal(t, arch+" needs libc", slices.ContainsFunc(needs, func(n elf.DynamicVersionNeed) bool { return n.Name == "libc.so.6" }), true)
		for _, library := range needs {
			for _, need := range library.Needs {
				minor, _, _ := strings.Cut(strings.TrimPrefix(need.Dep, "GLIBC_2."), ".")
				if number, err := strconv.Atoi(minor); err != nil || number > 28 {
					t.Errorf("%s needs %s of %s", arch, need.Dep, library.Name)
				}
			}
		}
		const all = ^uint64(0)
		for tag, bits := range map[elf.DynTag]uint64{
			elf.DT_RPATH: all, elf.DT_RUNPATH: all, elf.DT_BIND_NOW: all, elf.DT_FLAGS: uint64(elf.DF_BIND_NOW), elf.DT_FLAGS_1: uint64(elf.DF_1_NOW),
		} {
			values, err := file.DynValue(tag)
			simtest.Check(t, err)
			if len(values) > 0 && (bits == all || values[0]&bits != 0) {
				t.Errorf("%s has %v %#x", arch, tag, values)
			}
		}
	}
}

// crossSimulator builds the simulator with a release's compiler, and returns its directory.
func crossSimulator(t *testing.T, triple string) string {
	sources := copySources(t)
	run(t, "make", "-s", "-j2", "-C", sources, "sim",
		"CXX="+tool(t, "release/bin/"+triple+"-g++")+" -static-libstdc++ -static-libgcc -include test/integration/packages/testdata/bessel.h")
	return sources + "/bin/sim"
}

func TestSelftestPassesOnGlibc228(t *testing.T) {
	libraries := tool(t, "release/x86_64-conda-linux-gnu/sysroot/lib64")
	cmd := onNode(t, "./gpud", "selftest")
	// gpud's children are itself, so a copy names the old loader, which lies beside it.
	const usual, old = "/lib64/ld-linux-x86-64.so.2", "./ld-2.28.so"
	image := read(t, unpack(t, older, "amd64", t.TempDir())+"/bin/gpud")
	write(t, cmd.Dir+"/gpud", strings.Replace(image, usual, old+strings.Repeat("\x00", len(usual)-len(old)), 1), 0o755)
	simtest.Check(t, os.Symlink(filepath.Join(libraries, old), filepath.Join(cmd.Dir, old)))
	cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries+":"+crossSimulator(t, "x86_64-conda-linux-gnu"), "LD_DEBUG=libs")
	simtest.Holds(t, output(t, cmd), "calling init: "+libraries+"/libc.so.6", "\nhealthy: 2 GPUs, standard level")
}

func TestArm64PassesItsChecksUnderQemu(t *testing.T) {
	qemu := []string{"-L", tool(t, "release/aarch64-conda-linux-gnu/sysroot"), unpack(t, older, "arm64", t.TempDir()) + "/bin/gpud"}
	simtest.Holds(t, output(t, onNode(t, "qemu-aarch64", append(qemu, "--version")...)), "gpud version v"+older)

	// Without binfmt_misc it cannot start its own children, so this does what their parent would.
	gpu := simtest.RunJSON[api.Report](simtest.NewNode(t, "gpus 2"), 0, "selftest", "--only", "reduce").GPUs[0].Identity
	plan, err := checks.NewPlan(api.Quick, nil, api.Some[uint64](1), "")
	simtest.Check(t, err)
	messages, err := os.Create(t.TempDir() + "/messages")
	simtest.Check(t, err)
	defer func() { _ = messages.Close() }()
	cmd := onNode(t, "qemu-aarch64", append(qemu, worker.Command, string(worker.Selftest))...)
	cmd.Env = append(cmd.Env, "QEMU_SET_ENV=LD_LIBRARY_PATH="+crossSimulator(t, "aarch64-conda-linux-gnu"), "CUDA_VISIBLE_DEVICES="+string(gpu.UUID))
	cmd.ExtraFiles = []*os.File{messages}
	input, err := cmd.StdinPipe() // it stays open, since its end stops the child
	simtest.Check(t, err)
	simtest.Check(t, json.NewEncoder(input).Encode(worker.Request{Role: worker.Selftest, GPUs: []api.Identity{gpu}, Plan: plan}))
	output(t, cmd)

	said := read(t, messages.Name())
	for line := range strings.Lines(said) {
		var m worker.Message
		simtest.Check(t, json.Unmarshal([]byte(line), &m))
		if m.Report != nil && m.Report.Verdict == api.Healthy {
			return
		}
	}
	t.Errorf("there is no healthy report in:\n%s", said)
}

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	run(t, "env", append([]string{
		"GIT_CONFIG_GLOBAL=/dev/null", "git", "-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com",
	}, args...)...)
}

func TestGoInstallFromAGitURLNeedsNoToolkit(t *testing.T) {
	const module = "github.com/gpud/gpud"
	sources, scratch := copySources(t), t.TempDir()
	git(t, sources, "init", "-q")
	git(t, sources, "add", ".")
	git(t, sources, "commit", "-qm", "all")
	git(t, sources, "tag", "v"+newer)

	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(dir + "/nvcc")
		return err == nil
	})
	cmd := exec.CommandContext(t.Context(), "go", "install", module+"/cmd/gpud@latest")
	// This version of gpud goes into a module cache of its own. The shared one serves the other modules.
	cmd.Dir, cmd.Env = scratch, append(os.Environ(),
		"PATH="+strings.Join(path, ":"), "GOBIN="+scratch, "GOMODCACHE="+scratch+"/modules", "GOFLAGS=-modcacherw -trimpath",
		"GOPROXY=file://"+strings.TrimSpace(run(t, "go", "env", "GOMODCACHE"))+"/cache/download", "GOSUMDB=off", "GOPRIVATE="+module,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+sources+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
	)
	output(t, cmd)
	passesSelftest(t, scratch+"/gpud", newer)
	upgrade(t, func(_ *scratchRoot, n *simtest.Node) *simtest.Node { return n.Using(scratch + "/gpud") })
}

func TestVersionsSortAsTheCommitsDo(t *testing.T) {
	dir, script := t.TempDir(), checkout(t)+"/deploy/packages/version.sh"
	var versions []string
	note := func() {
		described := run(t, "make", "-s", "-C", dir, "-I", checkout(t), "-f", checkout(t)+"/Makefile", "--eval", "version: ; @echo $(VERSION)", "version")
		versions = append(versions, strings.TrimSpace(run(t, "env", "-C", dir, script, strings.TrimSpace(described)))+"-1")
	}
	git(t, dir, "init", "-q")
	// Each step is a commit, with its tag.
	for step, tag := range strings.Split(",,,,,,,,,nightly,,v0.1.0,,v0.9.0-rc,,v0.9.0-rc.2,,v0.9.0-rc.10,v0.9.0,,v0.10.0-beta-1,v0.10.0", ",") {
		write(t, dir+"/file", strconv.Itoa(step), 0o644)
		git(t, dir, "add", ".")
		git(t, dir, "commit", "-qm", "step")
		if tag != "" {
			git(t, dir, "tag", tag)
		}
		note()
		write(t, dir+"/file", "changed", 0o644)
		note()
	}
	simtest.Holds(t, strings.Join(versions, " "), "0.0.0+git1.", " 0.1.0-1 ", " 0.9.0~rc.2-1 ", " 0.9.0+git1.")
	for i, version := range versions[1:] {
		run(t, "dpkg", "--validate-version", version)
		run(t, "dpkg", "--compare-versions", versions[i], "lt", version)
		simtest.Equal(t, "to rpm, "+versions[i]+" against "+version, run(t, "rpm", "--eval", "%{lua:print(rpm.vercmp('"+versions[i]+"', '"+version+"'))}"), "-1\n")
	}
	for _, bad := range []string{"", "latest", "v1.2", "v1.2.3 4"} {
		out, _ := exec.CommandContext(t.Context(), script, bad).CombinedOutput()
		simtest.Holds(t, string(out), "make dist VERSION=v1.2.3")
	}
}
