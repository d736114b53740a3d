package daemon

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/coreos/go-systemd/v22/activation"
	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/worker/pause"
)

// listen takes the socket that systemd has passed, or else makes one at path.
// Until release is called, no second daemon starts there.
func listen(path string) (listener *net.UnixListener, release func(), err error) {
	listener, err = inherited()
	if err != nil {
		return nil, nil, err
	}
	if listener != nil {
		path = listener.Addr().String()
	}
	lock, err := claim(path)
	if err == nil && listener == nil {
		listener, err = bind(path)
		if err != nil {
			_ = lock.Close()
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return listener, func() { _, _ = listener.Close(), lock.Close() }, nil
}

func inherited() (*net.UnixListener, error) {
	listeners, err := activation.Listeners()
	if err != nil || len(listeners) == 0 {
		return nil, err
	}
	listener, ok := listeners[0].(*net.UnixListener)
	if !ok || len(listeners) > 1 || !filepath.IsAbs(listener.Addr().String()) {
		return nil, errcode.Usagef("systemd passed something other than one unix socket. Give gpud.socket a single ListenStream= with a path.")
	}
	return listener, nil
}

// claim locks a file beside the socket, so that of two daemons that start at once only one goes on.
func claim(path string) (*os.File, error) {
	if err := pause.MakeDirectory(filepath.Dir(path)); err != nil {
		return nil, cannotListen(err)
	}
	lock, err := os.OpenFile(path+".lock", os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, cannotListen(err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, inUse(path)
		}
		return nil, cannotListen(err)
	}
	return lock, nil
}

func bind(path string) (*net.UnixListener, error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, errcode.Usagef("%s exists and is not a socket. Move it away, or choose another path with --socket.", path)
		}
		conn, err := net.Dial("unix", path)
		if err == nil {
			_ = conn.Close()
			return nil, inUse(path)
		}
		if errors.Is(err, unix.ECONNREFUSED) { // its daemon is dead
			err = os.Remove(path)
		}
		if err != nil {
			return nil, cannotListen(err)
		}
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, cannotListen(err)
	}
	// Anyone may connect. What each may do is decided by who they are.
	if err := os.Chmod(path, 0o666); err != nil {
		_ = listener.Close()
		return nil, cannotListen(err)
	}
	return listener, nil
}

func inUse(path string) error {
	return errcode.Usagef("a daemon is already running on %s. Stop it first, or choose another path with --socket.", path)
}

func cannotListen(err error) error {
	return errcode.Usagef("cannot make the socket (%v). Run as root, or choose a path of your own with --socket or GPUD_SOCKET.", err)
}
