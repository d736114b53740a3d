package lease

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/awake"
)

// Dir is the path of a lock directory.
type Dir string

// DirFromEnv returns the directory that GPUD_LOCK_DIR names, or the usual one.
func DirFromEnv() Dir {
	return Dir(cmp.Or(os.Getenv("GPUD_LOCK_DIR"), "/run/lock/gpud"))
}

func (d Dir) unusable(err error) error {
	return &api.Problem{Code: api.ReasonFailed, Message: fmt.Sprintf(
		"cannot use the lock directory %s (%v). Create it with mode 1777, or set GPUD_LOCK_DIR to one that all users of the GPUs share.", d, err)}
}

// open refuses another user's link, which could steer root's files anywhere.
func (d Dir) open() (*os.File, error) {
	path := filepath.Clean(string(d))
	flags := os.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if owner := ownerOf(info); owner != 0 && owner != os.Geteuid() {
			return nil, errors.New("it is a link that another user made")
		}
		flags &^= unix.O_NOFOLLOW
	}
	return os.OpenFile(path, flags, 0)
}

func ownerOf(info fs.FileInfo) int {
	return int(info.Sys().(*syscall.Stat_t).Uid)
}

// create gives what it makes its mode whatever the umask, and leaves what exists alone.
func create(path string, mode fs.FileMode) error {
	err := os.Mkdir(path, mode)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err = create(parent, 0o755); err == nil {
			err = os.Mkdir(path, mode)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	return errors.Join(dir.Chmod(mode), dir.Close())
}

// change runs f while nobody else can add a record, with the live ones. It creates
// the directory if need be, and clears away the dead records that this user may.
func (d Dir) change(limit time.Duration, f func(dir *os.File, live []Entry) error) error {
	if err := create(filepath.Clean(string(d)), 0o777|fs.ModeSticky); err != nil {
		return d.unusable(err)
	}
	dir, err := d.open()
	if err != nil {
		return d.unusable(err)
	}
	defer func() { _ = dir.Close() }()
	if err := lock(dir, limit); err != nil {
		return d.unusable(err)
	}
	// A child that is being started shares the descriptor, so closing it might not unlock.
	defer func() { _ = unix.Flock(int(dir.Fd()), unix.LOCK_UN) }()

	live, dead, err := scan(dir)
	for _, name := range dead {
		_ = unix.Unlinkat(int(dir.Fd()), name, 0)
	}
	if err == nil {
		err = f(dir, live)
	}
	if err != nil {
		return d.unusable(err)
	}
	return nil
}

// lock gives up in time, since any user can lock the directory and keep it.
func lock(dir *os.File, limit time.Duration) error {
	for started := time.Now(); ; time.Sleep(time.Millisecond) {
		if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if awake.Since(started) > limit {
			return fmt.Errorf("another process has kept it locked for %v; 'lslocks' shows which", limit.Round(time.Millisecond))
		}
	}
}

// read returns the live records. It changes nothing, and waits for nobody.
func (d Dir) read() ([]Entry, error) {
	dir, err := d.open()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, d.unusable(err)
	}
	defer func() { _ = dir.Close() }()
	live, _, err := scan(dir)
	if err != nil {
		return nil, d.unusable(err)
	}
	return live, nil
}

// List returns who holds what, and then who waits, in their order of arrival.
func (d Dir) List() ([]api.Lease, error) {
	entries, err := d.read()
	if err != nil {
		return nil, err
	}
	leases := make([]api.Lease, len(entries))
	for i, e := range entries {
		leases[i] = e.Lease()
	}
	return leases, nil
}
