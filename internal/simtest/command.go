package simtest

import (
	"encoding/json"
	"os/exec"
	"strings"
	"syscall"
)

// Command returns gpud, ready to be started.
func (n *Node) Command(args ...string) *exec.Cmd {
	return n.Program(n.binary, args...)
}

// Program returns any program, ready to be started in the node's environment.
func (n *Node) Program(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(n.T.Context(), name, args...)
	cmd.Env = n.Env
	cmd.Dir = n.Dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: n.user}
	return cmd
}

// Background starts a [Node.Command], which the end of the test kills.
func (n *Node) Background(cmd *exec.Cmd) *exec.Cmd {
	n.T.Helper()
	Check(n.T, cmd.Start())
	n.T.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

// Result is what a command printed, and its exit status.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs gpud to its end. A Go panic fails the test.
func (n *Node) Run(args ...string) Result {
	n.T.Helper()
	var stdout, stderr strings.Builder
	cmd := n.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		n.T.Fatal(err)
	}
	if strings.Contains(stdout.String()+stderr.String(), "goroutine ") {
		n.T.Fatalf("gpud %v panicked:\n%s%s", args, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Expect runs gpud, demands an exit status and some words in what it prints, and returns its standard output.
func (n *Node) Expect(exit int, words string, args ...string) string {
	n.T.Helper()
	r := n.Run(args...)
	if r.Exit != exit || !strings.Contains(r.Stdout+r.Stderr, words) {
		n.T.Fatalf("gpud %q exited %d, want %d and %q:\n%s%s", args, r.Exit, exit, words, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// RunJSON runs gpud with --json, demands the exit status, and decodes what it printed.
func RunJSON[T any](n *Node, exit int, args ...string) (value T) {
	n.T.Helper()
	r := n.Run(append(args, "--json")...)
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil || r.Exit != exit {
		n.T.Fatalf("gpud %v exited %d, want %d (%v):\n%s%s", args, r.Exit, exit, err, r.Stdout, r.Stderr)
	}
	return value
}
