package simtest

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A Job is a process that runs beside the test, until its input ends or the test does.
// What it prints goes to files, since its descendants may keep them open.
type Job struct {
	T     testing.TB
	Cmd   *exec.Cmd
	Input *os.File

	stdout, stderr string
	done           chan struct{}
}

// Job starts gpud.
func (n *Node) Job(args ...string) *Job {
	n.T.Helper()
	return n.ProgramJob(n.binary, args...)
}

// ShellJob starts a script in a shell, such as sh or bash.
func (n *Node) ShellJob(shell, script string, args ...string) *Job {
	n.T.Helper()
	return n.ProgramJob(shell, append([]string{"-c", script}, args...)...)
}

// ProgramJob starts any program in the node's environment.
func (n *Node) ProgramJob(program string, args ...string) *Job {
	n.T.Helper()
	stdout, err := os.CreateTemp(n.Dir, "stdout")
	Check(n.T, err)
	stderr, err := os.CreateTemp(n.Dir, "stderr")
	Check(n.T, err)
	reader, writer, err := os.Pipe()
	Check(n.T, err)
	cmd := n.Program(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = reader, stdout, stderr
	Check(n.T, errors.Join(cmd.Start(), reader.Close(), stdout.Close(), stderr.Close()))

	j := &Job{T: n.T, Cmd: cmd, Input: writer, stdout: stdout.Name(), stderr: stderr.Name(), done: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(j.done)
	}()
	n.T.Cleanup(func() {
		_ = writer.Close()
		<-j.done
	})
	return j
}

// Stdout returns what the job has printed so far.
func (j *Job) Stdout() string {
	text, _ := os.ReadFile(j.stdout)
	return string(text)
}

// Stderr returns what the job has printed so far on standard error.
func (j *Job) Stderr() string {
	text, _ := os.ReadFile(j.stderr)
	return string(text)
}

// Ended reports whether the job's process is over.
func (j *Job) Ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// FirstLine waits for the first line that the job prints.
func (j *Job) FirstLine() string {
	j.T.Helper()
	Eventually(j.T, "the job prints a line", func() bool { return j.Ended() || strings.Contains(j.Stdout(), "\n") })
	line, _, found := strings.Cut(j.Stdout(), "\n")
	if !found {
		j.T.Fatalf("%v ended with %v:\n%s", j.Cmd.Args, j.Cmd.ProcessState, j.Stderr())
	}
	return line
}

// Signal sends the job a signal.
func (j *Job) Signal(signal syscall.Signal) {
	j.T.Helper()
	Check(j.T, j.Cmd.Process.Signal(signal))
}

// Finish ends the job's input, and waits for the job.
func (j *Job) Finish() syscall.WaitStatus {
	j.T.Helper()
	_ = j.Input.Close()
	Eventually(j.T, "the end of "+strings.Join(j.Cmd.Args, " "), j.Ended)
	return j.Cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// Exits finishes the job, and demands an exit status and each of the phrases in what it printed.
func (j *Job) Exits(status int, phrases ...string) {
	j.T.Helper()
	got := j.Finish().ExitStatus()
	printed := j.Stdout() + j.Stderr()
	if got != status || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(printed, p) }) {
		j.T.Fatalf("%v exited %d, want %d and %q:\n%s", j.Cmd.Args, got, status, phrases, printed)
	}
}

// Prints finishes the job, and demands success and exactly this output.
func (j *Job) Prints(want string) {
	j.T.Helper()
	j.Exits(0)
	if j.Stdout() != want {
		j.T.Errorf("%v printed %q, want %q\n%s", j.Cmd.Args, j.Stdout(), want, j.Stderr())
	}
}
