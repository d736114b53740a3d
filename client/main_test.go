package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/simtest"
)

// TestMain gives the example a daemon over the simulated driver.
func TestMain(m *testing.M) {
	if simtest.Binary() == "" {
		simtest.Main(m) // builds gpud, and starts this program again
	}
	if err := withDaemon(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, "cannot start a daemon:", err)
		os.Exit(1)
	}
}

func withDaemon(run func()) error {
	dir, err := os.MkdirTemp("", "gpud")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	daemon := exec.Command(simtest.Binary(), "serve")
	daemon.Env = append(simtest.Environment(dir), "GPUD_SIM_SCENARIO=")
	if err := errors.Join(os.Setenv("GPUD_SOCKET", filepath.Join(dir, "gpud.sock")), daemon.Start()); err != nil {
		return err
	}
	defer func() { _, _ = daemon.Process.Kill(), daemon.Wait() }()
	for c, started := client.New(""), time.Now(); time.Since(started) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if gpu, _ := c.GPU(context.Background(), "0"); gpu.SMCount.Valid {
			run()
			return nil
		}
	}
	return errors.New("it did not read the GPUs in a minute")
}

func TestNoDaemonHasItsOwnCode(t *testing.T) {
	_, err := client.New(filepath.Join(t.TempDir(), "none")).GPUs(t.Context())
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Code != api.ReasonNoDaemon {
		t.Fatalf("got %v", err)
	}
}

func TestImportsNothingButAPI(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.Name}}{{end}}", ".").Output()
	if got := strings.Join(strings.Fields(string(out)), " "); err != nil || got != "api client" {
		t.Fatalf("the client is built of %q (%v)", got, err)
	}
}
