// Package lease lets processes of any user take turns on GPUs, with no daemon.
//
// Each lease, and each place in the queue, is one file in the lock directory. It
// names its GPUs, and counts for as long as the kernel keeps a lock on it. Nobody
// writes to a file that another made. Leases are advisory: they bind only gpud.
package lease

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
)

// Variable tells a command's descendants which leases they run under.
const Variable = "GPUD_LEASE"

// Inherited returns the ids of the leases that this process runs under, outermost first.
func Inherited() []string {
	return Within(os.Getenv(Variable))
}

// Within returns the ids that a value of [Variable] lists.
func Within(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
}

// Claim is one process's request: nothing at first, then perhaps a place in the
// queue, and then a lease. It is not safe for concurrent use.
type Claim struct {
	// LockLimit bounds each wait for the directory's own lock, which gpud holds only for a moment.
	LockLimit time.Duration

	dir Dir
	record
	file *os.File
}

// NewClaim touches nothing yet. The leases named by within are never in its way.
func (d Dir) NewClaim(kind api.LeaseKind, command string, within []string) *Claim {
	return &Claim{LockLimit: 10 * time.Second, dir: d, record: record{Kind: kind, Command: command, Within: within}}
}

// State is what is in a claim's way at one moment.
type State struct {
	// Obstacles lists for each GPU its holders, and then those who wait ahead for it.
	Obstacles map[api.UUID][]Entry
	// Outer lists the GPUs of the innermost lease that the claim is within, if any.
	Outer []api.UUID
}

// State reads the directory.
func (c *Claim) State() (State, error) {
	live, err := c.dir.read()
	return c.stateOf(live), err
}

func (c *Claim) stateOf(live []Entry) State {
	state := State{Obstacles: map[api.UUID][]Entry{}}
	outer := ""
	for _, id := range c.Within {
		if i := slices.IndexFunc(live, func(e Entry) bool { return e.ID == id }); i >= 0 {
			outer = id
			state.Outer = live[i].GPUs
		}
	}
	for _, e := range live {
		if e.ID == c.ID || slices.Contains(c.Within, e.ID) || e.Waiting && !c.isBehind(e) {
			continue
		}
		for _, gpu := range e.GPUs {
			// Who waits outside the outer lease waits for us, so waiting for them would never end.
			if !e.Waiting || !slices.Contains(state.Outer, gpu) || slices.Contains(e.Within, outer) {
				state.Obstacles[gpu] = append(state.Obstacles[gpu], e)
			}
		}
	}
	return state
}

// isBehind passes over a waiter that is suspended, as by Ctrl-Z. It keeps its place.
func (c *Claim) isBehind(e Entry) bool {
	return (c.Ticket == 0 || e.Ticket < c.Ticket) && e.Process.state(e.UID) != stopped
}

// Queue takes a place in the queue for any of these GPUs, or changes what the place is for.
func (c *Claim) Queue(gpus []api.UUID) error {
	if c.file != nil && c.Waiting && slices.Equal(c.GPUs, gpus) {
		return nil
	}
	return c.dir.change(c.LockLimit, func(dir *os.File, live []Entry) error { return c.publish(dir, live, gpus, true) })
}

// Hold leases all of the GPUs, or none if anyone has come in their way since the
// state was seen. Obstacles that were seen are the caller's to judge.
func (c *Claim) Hold(gpus []api.UUID, seen State) (held bool, err error) {
	err = c.dir.change(c.LockLimit, func(dir *os.File, live []Entry) error {
		now := c.stateOf(live)
		for _, gpu := range gpus {
			for _, e := range now.Obstacles[gpu] {
				if !slices.ContainsFunc(seen.Obstacles[gpu], func(s Entry) bool { return s.ID == e.ID }) {
					return nil
				}
			}
		}
		held = true
		return c.publish(dir, live, gpus, false)
	})
	return held && err == nil, err
}

// Keep gives back all of the leased GPUs but these.
func (c *Claim) Keep(gpus []api.UUID) error {
	if c.file == nil || len(gpus) == len(c.GPUs) {
		return nil
	}
	return c.dir.change(c.LockLimit, func(dir *os.File, live []Entry) error { return c.publish(dir, live, gpus, false) })
}

// publish replaces the claim's record. The claim keeps its ticket for life.
func (c *Claim) publish(dir *os.File, live []Entry, gpus []api.UUID, waiting bool) error {
	r := c.record
	if r.Ticket == 0 {
		for _, e := range live {
			r.Ticket = max(r.Ticket, e.Ticket%maxTicket)
		}
		r.Ticket++
	}
	if c.file == nil || waiting != r.Waiting {
		r.Since = time.Now().UTC().Truncate(time.Millisecond)
	}
	r.ID = fmt.Sprintf("%016x", rand.Uint64())
	r.GPUs = slices.Clone(gpus)
	r.Waiting = waiting
	r.Process = self()
	file, err := r.write(dir)
	if err != nil {
		return err
	}
	c.Release()
	c.record = r
	c.file = file
	return nil
}

// Release ends the lease, or leaves the queue. It does nothing to a nil or idle claim.
func (c *Claim) Release() {
	if c == nil || c.file == nil {
		return
	}
	_ = os.Remove(filepath.Join(string(c.dir), c.ID+suffix)) // unlocked, it is dead all the same
	_ = unix.FcntlFlock(c.file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	_ = c.file.Close()
	c.file = nil
}

// Chain returns what a claim must be within, to work under this one's lease.
func (c *Claim) Chain() []string {
	return append(slices.Clone(c.Within), c.ID)
}

// PassToExec lets the lease pass to the program that this process is about to become,
// and to its descendants. It returns the value of [Variable] for that program.
func (c *Claim) PassToExec() (string, error) {
	// Shell scripts reuse the low descriptors. From 64 up, the kernel must first grow
	// its table, which in a process with threads takes some 10 ms.
	const lowestDescriptor = 40
	if _, err := unix.FcntlInt(c.file.Fd(), unix.F_DUPFD, lowestDescriptor); err != nil {
		return "", fmt.Errorf("cannot pass the lease on (%w). Raise 'ulimit -n'", err)
	}
	return strings.Join(c.Chain(), ","), nil
}
