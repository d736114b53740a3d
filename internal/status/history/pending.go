package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
)

const pendingName = "pending.json"

// Pending is what commands have recorded while no daemon could. Only they write it. Each write has
// a higher number, and the daemon stores the last that it took, so it takes nothing twice.
type Pending struct {
	header
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	// Cursor, Inventory and Memory replace the daemon's.
	Cursor    kernlog.Cursor `json:"cursor"`
	Inventory []api.Identity `json:"inventory"`
	Memory    health.State   `json:"memory"`
	// Findings holds those that commands have raised, changed or cleared.
	Findings []numbered[api.Finding] `json:"findings"`
	Events   []numbered[api.Event]   `json:"events"`
}

// A numbered value has the number of the write that it came with.
type numbered[T any] struct {
	Number int64 `json:"number"`
	Value  T     `json:"value"`
}

func laterThan[T any](number int64, list []numbered[T]) []numbered[T] {
	return slices.DeleteFunc(slices.Clone(list), func(n numbered[T]) bool { return n.Number <= number })
}

func valuesOf[T any](list []numbered[T]) (values []T) {
	for _, n := range list {
		values = append(values, n.Value)
	}
	return values
}

// ReadPending returns nothing, and no error, if no command has recorded anything.
func ReadPending(dir string) (Pending, error) {
	var p Pending
	switch err := readShared(filepath.Join(dir, pendingName), &p); {
	case errors.Is(err, fs.ErrNotExist):
		return Pending{}, nil
	case err != nil:
		return Pending{}, err
	}
	return p, nil
}

// A Stamp changes with each write of a command's.
type Stamp struct {
	inode          uint64
	size, modified int64
}

// PendingStamp costs one stat.
func PendingStamp(dir string) Stamp {
	info, err := os.Stat(filepath.Join(dir, pendingName))
	if err != nil {
		return Stamp{}
	}
	return Stamp{ownerOf(info).Ino, info.Size(), info.ModTime().UnixNano()}
}

// after leaves out what the daemon has taken.
func (p Pending) after(taken int64) Pending {
	if p.Number <= taken {
		return Pending{}
	}
	p.Findings = laterThan(taken, p.Findings)
	p.Events = laterThan(taken, p.Events)
	return p
}

func (p Pending) applyTo(s *Summary) {
	if p.Number == 0 {
		return
	}
	if p.Time.After(s.Time) {
		s.Time = p.Time
	}
	if p.Cursor.BootID != s.Cursor.BootID || p.Cursor.Next > s.Cursor.Next {
		s.Cursor = p.Cursor
	}
	s.Inventory = p.Inventory
	s.Memory = p.Memory
	s.Findings = health.Merge(s.Findings, valuesOf(p.Findings))
}

// Take returns the daemon's state with what is new to it, and the events of that. It leaves
// out what is about cards that are not the snapshot's, as in a container.
func (p Pending) Take(state State, snapshot health.Snapshot) (State, []api.Event) {
	p = p.after(state.Taken)
	if p.Number == 0 {
		return state, nil
	}
	p.Findings = slices.DeleteFunc(p.Findings, func(f numbered[api.Finding]) bool { return !snapshot.Concerns(f.Value) })
	events := slices.DeleteFunc(valuesOf(p.Events), func(e api.Event) bool {
		_, isOurs := health.Attribute(e, snapshot)
		return !isOurs
	})
	s := Summary{Cursor: state.Cursor, Findings: state.Findings}
	p.applyTo(&s)
	state.Taken = p.Number
	state.Cursor = s.Cursor
	state.Findings = s.Findings
	state.Memory = s.Memory
	if !snapshot.Confined {
		state.Inventory = s.Inventory
	}
	return state, events
}
