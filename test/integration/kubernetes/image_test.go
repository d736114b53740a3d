//go:build integration

package kubernetes

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// The base is made here, of this machine's libraries and the simulated driver, so that no registry is needed.
func TestImageBuildsAndTests(t *testing.T) {
	n := simtest.NewNode(t)
	run := func(program string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), simtest.Program(t, program), args...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &stderr)
		}
		return strings.TrimSpace(string(out))
	}
	buildah := func(args ...string) string {
		t.Helper()
		return run("buildah", append([]string{"--root", n.Path("images"), "--runroot", n.Path("run"), "--storage-driver=vfs"}, args...)...)
	}

	driver, err := filepath.Glob(filepath.Join(os.Getenv("LD_LIBRARY_PATH"), "*.so.1"))
	simtest.Check(t, err)
	libraries := regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(run("ldd", append(driver, simtest.Binary())...), -1)
	simtest.Check(t, os.MkdirAll(n.Path("base/usr/lib"), 0o755))
	for _, library := range libraries {
		run("cp", "--parents", "--dereference", library[1], n.Path("base"))
	}
	run("cp", append(driver, n.Path("base/usr/lib"))...)
	base := buildah("from", "scratch")
	buildah("copy", base, n.Path("base"), "/")
	buildah("commit", base, "localhost/base")

	root, err := simtest.Root()
	simtest.Check(t, err)
	run("make", "-s", "-C", root, "--assume-old=build", "image-context")
	buildah("build", "--pull-never", "--build-arg=BASE=localhost/base", "-f", pathOf(t, "Containerfile"), "-t", "localhost/gpud:dev", root+"/bin/image")
	config := decode[struct {
		OCIv1 struct {
			Config struct{ Entrypoint, Cmd, Env []string }
		}
	}](t, buildah("inspect", "localhost/gpud:dev")).OCIv1.Config
	simtest.Equal(t, "the image asks for GPUs", strings.Contains(strings.Join(config.Env, " "), "NVIDIA_VISIBLE_DEVICES"), false)

	container := buildah("from", "--pull-never", "localhost/gpud:dev")
	files := buildah("mount", container)
	licences := run("cat", files+"/usr/share/licenses/gpud/third-party.txt")
	built, err := buildinfo.ReadFile(files + "/usr/bin/gpud")
	simtest.Check(t, err)
	simtest.Equal(t, "the image has Go's licence", strings.Contains(licences, "\nGo "+built.GoVersion+": LICENSE\n"), true)
	for _, module := range built.Deps {
		simtest.Equal(t, "the image has the licence of "+module.Path, strings.Contains(licences, "\n"+module.Path+" "+module.Version+": "), true)
	}

	// The container sees this machine's /proc and /sys, which the simulated node must not be judged by.
	start := []string{"run", "--isolation=chroot", "--env=GPUD_HOST_ROOT=/none", container, "--"}
	simtest.Holds(t, buildah(slices.Concat(start, config.Entrypoint, config.Cmd, []string{"--level=quick", "--gpu=0", "--format=line"})...), "gpud healthy")
}
