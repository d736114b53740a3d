package simtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Freeze sends SIGSTOP, and waits until it has taken hold. On a loaded machine some threads run on for a while.
func Freeze(t testing.TB, process *os.Process) {
	t.Helper()
	Check(t, process.Signal(syscall.SIGSTOP))
	Eventually(t, "each thread has stopped", func() bool {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", process.Pid))
		Check(t, err)
		return !slices.ContainsFunc(threads, func(path string) bool {
			status, err := os.ReadFile(path)
			return err == nil && !strings.Contains(string(status), "\nState:\tT")
		})
	})
}
