package simtest

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Program finds a program that the test cannot do without.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v. .ci/run shows how to install it.", err)
	}
	return path
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Check(t, err)
	defer func() { Check(t, listener.Close()) }()
	return listener.Addr().(*net.TCPAddr)
}

// Start runs a server in the node's environment until the test ends. What it prints goes
// to the file NAME.log, which a failed test shows.
func (n *Node) Start(program string, args ...string) *exec.Cmd {
	n.T.Helper()
	name := filepath.Base(program) + ".log"
	log := n.AppendTo(name)
	// Cleanups run in reverse, so a server outlasts those that were started after it.
	life, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, program, args...)
	cmd.Env = n.Env
	cmd.Dir = n.Dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	n.T.Cleanup(func() {
		end()
		_ = cmd.Wait()
		if n.T.Failed() {
			text := n.Read(name)
			n.T.Logf("%s:\n%s", name, text[max(0, len(text)-8<<10):])
		}
	})
	Check(n.T, cmd.Start())
	return cmd
}
