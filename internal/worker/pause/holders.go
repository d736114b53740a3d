package pause

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
	"github.com/gpud/gpud/internal/host/awake"
)

const (
	// Limit is how long a pause waits for the GPUs to be let go.
	Limit = 10 * time.Second
	// A child's parent has ended it by now, unless that parent is itself stopped.
	killAfter = 4 * time.Second
	pidRange  = 1 << 22 // the kernel's PID_MAX_LIMIT
)

// lockPlaces yields the socket's directory and those above it, each with the range of
// bytes that stands for this socket there. A read lock on a directory needs no right
// to write, and one of them exists even where no daemon has ever run.
func lockPlaces(ctx context.Context) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		path := markerPath(ctx)
		for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
			rest := strings.TrimPrefix(path, dir)
			if !yield(dir, int64(crc32.ChecksumIEEE([]byte(rest)))*pidRange) || dir == filepath.Dir(dir) {
				return
			}
		}
	}
}

// Hold marks this process, for the rest of its life, as one that a pause must wait for.
// If it returns a problem, the process must not call the driver.
func Hold(ctx context.Context) *api.Problem {
	for dir, first := range lockPlaces(ctx) {
		fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err == nil && unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: first + int64(os.Getpid()), Len: 1}) == nil {
			break
		}
	}
	return Problem(ctx)
}

// lockers lists the processes that have called Hold. One in another PID namespace may show as 0.
func lockers(ctx context.Context) (pids []int, err error) {
	for dir, first := range lockPlaces(ctx) {
		if file, err := os.Open(dir); err == nil {
			pids = append(pids, lockersIn(file, first, first+pidRange)...)
			_ = file.Close()
		} else if lacksDescriptors(err) {
			return pids, err
		}
	}
	return pids, nil
}

func lacksDescriptors(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE)
}

// The kernel names any one lock in a range, so lockersIn looks again on both sides of it.
func lockersIn(file *os.File, first, end int64) []int {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: first, Len: end - first}
	if first >= end || unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK || lock.Len != 1 {
		return nil
	}
	return slices.Concat(lockersIn(file, first, lock.Start), []int{max(0, int(lock.Pid))}, lockersIn(file, lock.Start+1, end))
}

// Holders lists, by id, gpud's processes that may have a GPU open.
type Holders []int

// Wait returns the pause once the holders, and any that have come since, are gone.
func (h Holders) Wait(ctx context.Context) (api.Pause, error) {
	for started := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		locking, err := lockers(ctx)
		h = append(slices.DeleteFunc(h, isGone), locking...)
		slices.Sort(h)
		h = slices.Compact(h)
		p := Current(ctx)
		switch waited := awake.Since(started); {
		case !p.Paused:
			return p, &api.Problem{Code: api.ReasonInterrupted, Message: "the pause ended before the GPUs were let go. Pause again, for longer."}
		case len(h) == 0 && err == nil:
			return p, nil
		case ctx.Err() != nil:
			return p, &api.Problem{Code: api.ReasonInterrupted, Message: "gpud is paused, but may still hold a GPU. Run 'gpud pause' again to wait."}
		case waited > Limit && err != nil:
			return p, &api.Problem{Code: api.ReasonFailed, Message: fmt.Sprintf("gpud is paused, but cannot see who holds a GPU (%v). Run 'gpud pause' again.", err)}
		case waited > Limit:
			return p, h.stillHeld()
		case waited > killAfter:
			for _, pid := range locking {
				if pid > 0 {
					_ = unix.Kill(pid, unix.SIGKILL) // one that survives is named in the end
				}
			}
		}
	}
}

// isGone counts a zombie as gone, unless another of its threads has yet to end.
func isGone(pid int) bool {
	hasExited, err := host.ProcessOf(pid).HasExited()
	return hasExited || err != nil && !lacksDescriptors(err)
}

func (h Holders) stillHeld() error {
	var names []string
	for _, pid := range h {
		if name, ok := host.ProcessOf(pid).Name(); ok {
			names = append(names, fmt.Sprintf("%s (pid %d)", format.Printable(name), pid))
		} else {
			names = append(names, "a gpud in another container")
		}
	}
	return &api.Problem{Code: api.ReasonStillHeld, Message: fmt.Sprintf(
		"gpud is paused, but %s could not be ended in %v and may still hold a GPU. See 'dmesg'; a process that is stuck in the driver needs a reboot.",
		strings.Join(names, ", "), Limit)}
}
