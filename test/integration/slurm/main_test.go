//go:build integration

// Package slurm runs the hooks in deploy/slurm under a real slurmctld and slurmd. It needs root.
package slurm

import (
	"errors"
	"log"
	"os"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/simtest"
)

const isolatedVariable = "GPUD_TEST_ISOLATED"

// This Slurm authenticates nobody, and srun listens on every address. So the tests, once built,
// start again in a network that has only loopback.
func TestMain(m *testing.M) {
	if simtest.Binary() != "" && os.Getenv(isolatedVariable) == "" {
		log.Fatal("cannot make a private network, which needs root: ", isolate())
	}
	simtest.Main(m)
}

// isolate returns only on an error.
func isolate() error {
	runtime.LockOSThread() // the namespaces are this thread's until it execs
	if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS); err != nil {
		return err
	}
	if err := errors.Join(unix.Sethostname([]byte("localhost")), raiseLoopback()); err != nil {
		return err
	}
	return syscall.Exec("/proc/self/exe", os.Args, append(os.Environ(), isolatedVariable+"=1"))
}

func raiseLoopback() error {
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	up, upErr := unix.NewIfreq("lo")
	// Slurm's getaddrinfo finds nothing on a host whose only address is 127.0.0.1.
	alias, aliasErr := unix.NewIfreq("lo:1")
	if err := errors.Join(socketErr, upErr, aliasErr); err != nil {
		return err
	}
	up.SetUint16(unix.IFF_UP)
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, up), alias.SetInet4Addr([]byte{127, 0, 0, 2}), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias),
	)
}
