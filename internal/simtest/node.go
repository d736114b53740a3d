package simtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Node is a simulated machine on which a test runs the real gpud binary. Every path
// that gpud would use on a real one lies in the test's own directory.
type Node struct {
	t testing.TB
	// Dir holds the scenario, the call log, the host root and gpud's own files.
	Dir string
	// Env is the environment of each command. Later entries win.
	Env []string
	// Sequence numbers the next record in the kernel log.
	Sequence int
}

// NewNode returns a node with the given scenario: by default, four healthy GPUs.
func NewNode(t testing.TB, scenario ...string) *Node {
	t.Helper()
	// Not t.TempDir, whose names are too long for a socket's path.
	dir, err := os.MkdirTemp("", "gpud")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	n := &Node{t: t, Dir: dir, Env: Environment(dir)}
	n.Write("gpud.toml", "")
	n.SetScenario(scenario...)
	return n
}

// Environment returns the variables that confine gpud to dir and to the simulator.
func Environment(dir string) []string {
	env := []string{
		"PATH=" + filepath.Dir(Binary()) + ":" + os.Getenv("PATH"),
		"LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"),
		"GPUD_SIM_SCENARIO=" + filepath.Join(dir, "scenario"),
		"GPUD_HOST_ROOT=" + filepath.Join(dir, "host"),
		"GPUD_SOCKET=" + filepath.Join(dir, "gpud.sock"),
		"GPUD_STATE_DIR=" + filepath.Join(dir, "state"),
		"GPUD_LOCK_DIR=" + filepath.Join(dir, "lock"),
		"GPUD_CONFIG=" + filepath.Join(dir, "gpud.toml"),
		"GPUD_SELFTEST_INTERVAL=off", // a daemon's own tests would make driver calls, and take leases, behind a test's back
	}
	if options := os.Getenv("GORACE"); options != "" { // from make race
		env = append(env, "GORACE="+options)
	}
	return env
}

// Path returns the path of a file under Dir.
func (n *Node) Path(name string) string {
	return filepath.Join(n.Dir, name)
}

// Read returns a file under Dir, or nothing if there is none.
func (n *Node) Read(name string) string {
	text, _ := os.ReadFile(n.Path(name))
	return string(text)
}

// Write puts a file under Dir in one step, so that no reader sees half of it.
func (n *Node) Write(name, content string) {
	n.t.Helper()
	path := n.Path(name)
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".new", []byte(content), 0o644), os.Rename(path+".new", path),
	); err != nil {
		n.t.Fatal(err)
	}
}

// SetScenario replaces the scenario, which running processes notice at their next call.
func (n *Node) SetScenario(lines ...string) {
	n.t.Helper()
	n.Write("scenario", "node log="+n.Path("calls")+"\n"+strings.Join(lines, "\n")+"\n")
}

// Calls returns the logged driver calls that start with prefix, such as "cuInit gpu=2".
func (n *Node) Calls(prefix string) (calls []string) {
	for line := range strings.Lines(n.Read("calls")) {
		if strings.HasPrefix(line, prefix) {
			calls = append(calls, strings.TrimSpace(line))
		}
	}
	return calls
}

// RemoveSymbols gives the node a driver that lacks these functions.
func (n *Node) RemoveSymbols(names ...string) {
	n.t.Helper()
	for _, library := range []string{"libcuda.so.1", "libnvidia-ml.so.1"} {
		image, err := os.ReadFile(filepath.Join(os.Getenv("LD_LIBRARY_PATH"), library))
		if err != nil {
			n.t.Fatal(err)
		}
		for _, name := range names {
			image = bytes.ReplaceAll(image, []byte("\x00"+name+"\x00"), []byte("\x00_"+name[1:]+"\x00"))
		}
		n.Write("lib/"+library, string(image))
	}
	n.Env = append(n.Env, "LD_LIBRARY_PATH="+n.Path("lib"))
}

// Command returns gpud, ready to be started.
func (n *Node) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(n.t.Context(), Binary(), args...)
	cmd.Env, cmd.Dir = n.Env, n.Dir
	return cmd
}

// Background starts a [Node.Command], which the end of the test kills.
func (n *Node) Background(cmd *exec.Cmd) *exec.Cmd {
	n.t.Helper()
	Check(n.t, cmd.Start())
	n.t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

// Result is what a command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs gpud to its end. A Go panic fails the test.
func (n *Node) Run(args ...string) Result {
	n.t.Helper()
	var stdout, stderr strings.Builder
	cmd := n.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		n.t.Fatal(err)
	}
	if strings.Contains(stdout.String()+stderr.String(), "goroutine ") {
		n.t.Fatalf("gpud %v panicked:\n%s%s", args, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Expect runs gpud, demands an exit status and some words in what it prints, and returns its standard output.
func (n *Node) Expect(exit int, words string, args ...string) string {
	n.t.Helper()
	r := n.Run(args...)
	if r.Exit != exit || !strings.Contains(r.Stdout+r.Stderr, words) {
		n.t.Fatalf("gpud %q exited %d, want %d and %q:\n%s%s", args, r.Exit, exit, words, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// RunJSON runs gpud with --json, demands the exit status, and decodes what it printed.
func RunJSON[T any](n *Node, exit int, args ...string) (value T) {
	n.t.Helper()
	r := n.Run(append(args, "--json")...)
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil || r.Exit != exit {
		n.t.Fatalf("gpud %v exited %d, want %d (%v):\n%s%s", args, r.Exit, exit, err, r.Stdout, r.Stderr)
	}
	return value
}
