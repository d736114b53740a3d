package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/worker/pause"
)

const (
	// turnLimit is how long a command waits for another's write.
	turnLimit = 5 * time.Second
	// These bound the file on a node that never runs a daemon. A standing finding is never dropped.
	maxPendingEvents  = 500
	maxPendingCleared = 100
)

// Update is a command's write, which is synced. It takes turns with other commands, and shares no
// lock with the daemon. change gets what [Load] would give, and returns it as it is afterwards, with
// each finding in its place.
func Update(dir string, change func(Summary) (Summary, []api.Event)) error {
	lock, err := lockPending(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	path := filepath.Join(dir, pendingName)
	p, err := ReadPending(dir)
	if errors.Is(err, errGarbled) {
		err = os.Rename(path, setAsideName(path))
	}
	if err != nil {
		return err
	}
	// A new fault must be kept even if the daemon's part cannot be read. Load says why.
	daemons, _ := readSummary(dir)
	now := time.Now()
	// By the clock, the numbers rise even if the files are lost.
	number := max(now.UnixMicro(), p.Number+1, daemons.Taken+1)
	p = p.after(daemons.Taken)
	before := daemons.Summary
	p.applyTo(&before)
	after, events := change(before)
	events = append(events, InventoryEvents(before.Inventory, after.Inventory, now)...)
	view := owner.PublicView() // anyone may read the file

	p.Format = sharedFormat
	p.Number = number
	p.Time = now.UTC()
	p.Cursor = after.Cursor
	p.Inventory = after.Inventory
	p.Memory = after.Memory
	p.addFindings(view.Findings(before.Findings), view.Findings(after.Findings))
	for _, e := range events {
		p.Events = append(p.Events, numbered[api.Event]{number, view.Event(e)})
	}
	p.bound(daemons.Findings)
	return writeShared(path, p, true)
}

func (p *Pending) addFindings(before, after []api.Finding) {
	for i, f := range after {
		if i < len(before) && reflect.DeepEqual(before[i], f) {
			continue
		}
		p.Findings = slices.DeleteFunc(p.Findings, func(old numbered[api.Finding]) bool { return health.SameOccurrence(old.Value, f) })
		p.Findings = append(p.Findings, numbered[api.Finding]{p.Number, f})
	}
}

// bound keeps the clearance of any finding of the daemon's, which would stand again without it.
func (p *Pending) bound(daemons []api.Finding) {
	p.Events = p.Events[max(0, len(p.Events)-maxPendingEvents):]
	cleared := 0
	for i := len(p.Findings) - 1; i >= 0; i-- {
		f := p.Findings[i].Value
		if f.Cleared == nil || slices.ContainsFunc(daemons, func(d api.Finding) bool { return health.SameOccurrence(d, f) }) {
			continue
		}
		cleared++
		if cleared > maxPendingCleared {
			p.Findings = slices.Delete(p.Findings, i, i+1)
		}
	}
}

// lockPending locks a file that only those who may record can open, so that no other user can keep them out.
func lockPending(dir string) (*os.File, error) {
	if err := pause.MakeDirectory(dir); err != nil {
		return nil, err
	}
	if !mayRecord(uint32(os.Geteuid()), dir) {
		return nil, fmt.Errorf("%s is another user's: %w", dir, fs.ErrPermission)
	}
	path := filepath.Join(dir, "pending.lock")
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		lock, err = os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	} else if info, statErr := os.Stat(dir); err == nil && statErr == nil {
		_ = lock.Chown(int(ownerOf(info).Uid), -1) // root's lock would shut the directory's owner out
	}
	if err != nil {
		return nil, err
	}
	for started := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return lock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || time.Since(started) > turnLimit {
			_ = lock.Close()
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
}
