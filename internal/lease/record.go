package lease

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/owner"
)

const (
	suffix         = ".lease"
	maxRecordBytes = 64 << 10
	maxTicket      = 1 << 53
)

// A record is the content of the file ID.lease, which never changes once written.
// Releases of gpud share one directory, so fields may only be added.
type record struct {
	ID      string        `json:"id"`
	Kind    api.LeaseKind `json:"kind"`
	Waiting bool          `json:"waiting"`
	Ticket  uint64        `json:"ticket"`
	GPUs    []api.UUID    `json:"gpu_uuids"`
	// Within lists the leases of the commands that this one runs under, outermost first.
	Within  []string  `json:"within,omitempty"`
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
	Process process   `json:"process"`
}

// Entry is someone's lease, or place in the queue.
type Entry struct {
	record
	// UID owns the file. It is the one thing that a record cannot lie about.
	UID int
}

// Brief reports whether this is a self-test, which is worth waiting for unasked.
func (e Entry) Brief() bool {
	return e.Kind == api.LeaseSelftest || e.Kind == api.LeaseScheduledTest
}

// Lease describes the entry for people. It looks the user up, which may take a while.
func (e Entry) Lease() api.Lease {
	l := api.Lease{Kind: e.Kind, Waiting: e.Waiting, GPUs: e.GPUs, UID: e.UID, User: owner.UserName(uint32(e.UID)), Command: e.Command, Since: e.Since}
	if e.Process.state(e.UID) != gone {
		l.PID = api.Some(e.Process.PID)
	}
	return l
}

// alive also counts a command that has closed its descriptors, for as long as it runs.
func (e Entry) alive(file *os.File) bool {
	return isLocked(file) || e.Kind == api.LeaseRun && !e.Waiting && e.Process.state(e.UID) != gone
}

// isLocked sees only a write lock, which none but the file's owner can take.
func isLocked(file *os.File) bool {
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &probe) == nil && probe.Type != unix.F_UNLCK
}

// write returns the new file, locked. It never opens one that exists.
func (r record) write(dir *os.File) (*os.File, error) {
	file, err := openIn(dir, r.ID+suffix, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(file.Chmod(0o644), json.NewEncoder(file).Encode(r), unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	if err != nil {
		_ = unix.Unlinkat(int(dir.Fd()), r.ID+suffix, 0)
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// openIn follows no link, and does not block on a pipe.
func openIn(dir *os.File, name string, flags int) (*os.File, error) {
	fd, err := unix.Openat(int(dir.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0o644)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// scan returns the live records, holders first and then by ticket, and the names of
// the dead ones. Whatever else is in the directory counts for nothing.
func scan(dir *os.File) (live []Entry, dead []string, err error) {
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if !strings.HasSuffix(name, suffix) {
			continue
		}
		file, err := openIn(dir, name, unix.O_RDONLY)
		if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
			return nil, nil, err // our own trouble must not make a leased GPU look free
		} else if err != nil {
			continue
		}
		if e, ok := parse(file); ok && e.alive(file) {
			live = append(live, e)
		} else if ok {
			dead = append(dead, name)
		}
		_ = file.Close()
	}
	slices.SortFunc(live, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.place(), b.place()), cmp.Compare(a.ID, b.ID)) })
	return live, dead, nil
}

func (r record) place() uint64 {
	if r.Waiting {
		return maxTicket + r.Ticket
	}
	return r.Ticket
}

func parse(file *os.File) (e Entry, ok bool) {
	info, err := file.Stat()
	if err != nil || info.Mode()&fs.ModeType != 0 {
		return e, false
	}
	e.UID = ownerOf(info)
	err = json.NewDecoder(io.LimitReader(file, maxRecordBytes)).Decode(&e.record)
	return e, err == nil && e.ID+suffix == file.Name()
}
