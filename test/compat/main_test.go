// Package compat fails if something that a release has promised is gone or changed.
// The promises are in testdata. They may grow, and never shrink.
package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

const module = "github.com/gpud/gpud"

func root(t *testing.T) string {
	dir, err := simtest.Root()
	simtest.Check(t, err)
	return dir
}

func read(t testing.TB, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	simtest.Check(t, err)
	return string(text)
}

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}
