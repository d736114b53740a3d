// Package simtest runs tests over the simulated driver.
package simtest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const readyVariable = "GPUD_TEST_BINARY"

// OnHardware reports whether the tests were told to use the real driver.
func OnHardware() bool {
	return os.Getenv("GPUD_TEST_HARDWARE") != ""
}

// Main is a TestMain. The loader reads LD_LIBRARY_PATH only at the start of a
// process, so it builds gpud and the simulator, and starts the test binary again.
func Main(m *testing.M) {
	if err := enter(); err != nil {
		fmt.Fprintln(os.Stderr, "cannot start the simulated driver:", err)
		os.Exit(1)
	}
	// Under nohup, gpud would inherit the ignored signal. A handler is not inherited.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	// Property tests are seeded, unless the command line, which is parsed later, says otherwise.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// enter returns nil only in a process that has the right driver.
func enter() error {
	if OnHardware() || os.Getenv(readyVariable) != "" {
		return nil
	}
	root, err := Root()
	if err != nil {
		return err
	}
	if err := build(root); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	env := []string{readyVariable + "=" + filepath.Join(root, "bin/gpud"), "LD_LIBRARY_PATH=" + filepath.Join(root, "bin/sim")}
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "CUDA_") && !strings.HasPrefix(entry, "LD_LIBRARY_PATH=") && !strings.HasPrefix(entry, "GPUD_SIM_") {
			env = append(env, entry)
		}
	}
	return syscall.Exec(self, os.Args, env)
}

// build does nothing under "make test", which has built once for all packages.
func build(root string) error {
	if os.Getenv("GPUD_TEST_BUILT") != "" {
		return nil
	}
	// Packages are tested side by side, and only one may build.
	if out, err := exec.Command("flock", root, "make", "-s", "-C", root, "sim", "build").CombinedOutput(); err != nil {
		return fmt.Errorf("make sim build: %w\n%s", err, out)
	}
	return nil
}

// Root returns the directory of go.mod.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, err = os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == "/" {
			return dir, err
		}
		err = nil
	}
	return "", err
}

// Binary returns the path of the gpud that [Main] built.
func Binary() string {
	return os.Getenv(readyVariable)
}
