package simtest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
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
	n.t.Helper()
	name := filepath.Base(program) + ".log"
	log, err := os.OpenFile(n.Path(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	Check(n.t, err)
	// Cleanups run in reverse, so a server outlasts those that were started after it.
	life, end := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, program, args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = n.Env, n.Dir, log, log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	n.t.Cleanup(func() {
		end()
		_ = cmd.Wait()
		if _ = log.Close(); n.t.Failed() {
			text := n.Read(name)
			n.t.Logf("%s:\n%s", name, text[max(0, len(text)-8<<10):])
		}
	})
	Check(n.t, cmd.Start())
	return cmd
}

// Client returns a client of the node's socket.
func (n *Node) Client() *client.Client {
	c := client.New(n.Path("gpud.sock"))
	n.t.Cleanup(c.Close)
	return c
}

// Serve starts the daemon, and returns once it has judged the GPUs or found that it cannot.
func (n *Node) Serve(args ...string) *exec.Cmd {
	n.t.Helper()
	daemon, c := n.Start(Binary(), append([]string{"serve"}, args...)...), n.Client()
	Eventually(n.t, "the daemon has started", func() bool {
		h, err := c.Health(n.t.Context())
		return err == nil && h.Reason != api.ReasonStarting && (len(h.GPUs) > 0 || h.Verdict == api.Unknown || h.Reason == api.ReasonVersionMismatch)
	})
	c.Close()
	return daemon
}
