// Package cli tests the real gpud binary over the simulated driver.
package cli

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// The scripts show what a user sees. In them, "exits N COMMAND" demands an exit status.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, simtest.Environment(env.WorkDir)...)
			if err := os.MkdirAll(filepath.Join(env.WorkDir, "host/dev"), 0o755); err != nil {
				return err
			}
			for _, name := range []string{"scenario", "gpud.toml", "host/dev/kmsg"} {
				file, err := os.OpenFile(filepath.Join(env.WorkDir, name), os.O_CREATE, 0o644)
				if err != nil {
					return err
				}
				_ = file.Close()
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "0"
				if err := ts.Exec(args[1], args[2:]...); err != nil {
					got = strings.TrimPrefix(err.Error(), "exit status ")
				}
				if got != args[0] {
					ts.Fatalf("exited %s, want %s", got, args[0])
				}
			},
		},
	})
}

// cheap is the self-test that takes the simulator least time.
func cheap(more ...string) []string {
	return append([]string{"selftest", "--only", "kldiv"}, more...)
}

func report(n *simtest.Node, exit int, args ...string) api.Report {
	return simtest.RunJSON[api.Report](n, exit, args...)
}

// wantReasons demands each GPU's reason, in order; "" is healthy.
func wantReasons(t *testing.T, r api.Report, want ...api.Reason) {
	t.Helper()
	var got []api.Reason
	for _, g := range r.GPUs {
		got = append(got, g.Reason)
		if (g.Reason == "") != (g.Verdict == api.Healthy) {
			t.Errorf("gpu %d is %s with reason %q", g.Index, g.Verdict, g.Reason)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("reasons are %q, want %q:\n%+v", got, want, r)
	}
}

func checkOf(t *testing.T, g api.GPUReport, name string) api.Check {
	t.Helper()
	i := slices.IndexFunc(g.Checks, func(c api.Check) bool { return c.Name == name })
	if i < 0 {
		t.Fatalf("gpu %d has no %s check: %+v", g.Index, name, g)
	}
	return g.Checks[i]
}
