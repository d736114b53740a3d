// Package history keeps findings, events and reports in the state directory.
//
// The daemon's [Store] serves from memory and writes through to bbolt, so a failing disk costs
// only durability. Commands read its [Summary], and write only [Pending], which it takes in.
// So neither ever waits for the other.
package history

import (
	"encoding/json"
	"io/fs"
	"iter"
	"slices"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
)

// The bounds. Events, reports and cleared findings each get maxBytes.
const (
	maxAge   = 90 * 24 * time.Hour
	maxBytes = 1 << 20
	// trustClockAfter is how long the clock must run without a jump before anything is dropped for its age.
	trustClockAfter = 24 * time.Hour
)

// State is what holds now. Do not change what a [Store] returns.
type State struct {
	Cursor    kernlog.Cursor `json:"cursor"`
	Inventory []api.Identity `json:"inventory"`
	// Findings holds the cleared ones too, with their notes.
	Findings []api.Finding `json:"findings"`
	Memory   health.State  `json:"memory"`
	// Tested holds when each card was last self-tested.
	Tested map[api.UUID]time.Time `json:"tested,omitempty"`
	// TestVerdicts holds what each of those tests found.
	TestVerdicts map[api.UUID]api.Verdict `json:"test_verdicts,omitempty"`
	// Speeds holds what each card has reached.
	Speeds compare.Past `json:"speeds,omitempty"`
	// Verdicts holds those last announced. The node's is under the empty UUID.
	Verdicts map[api.UUID]api.Verdict `json:"verdicts,omitempty"`
	// UnpairedXids keeps a restart from counting an Xid once from NVML and again from the log.
	UnpairedXids health.UnpairedXids `json:"echoes,omitempty"`
	// JobFaults names users and programs, and so is not in the [Summary].
	JobFaults health.JobFaults `json:"job_faults,omitzero"`
	// Taken is the number of the last write to [Pending] that all this includes.
	Taken int64 `json:"taken,omitempty"`
}

// Store is safe for concurrent use.
type Store struct {
	mutex           sync.Mutex
	state           State
	events, reports journal
	steadySince     time.Time

	dir, path string
	// db is nil while the file has yet to be written anew. file is what was last seen at path.
	db   *bolt.DB
	file fs.FileInfo
	// damage is why that file is to be set aside.
	damage   error
	tried    time.Time
	isClosed bool
	// setAside and failure are the two parts of Problem.
	setAside, failure string
}

// Record makes one transaction of events, reports and the state that follows from
// them. The store keeps the state's slices and maps, which nobody may change from then on.
// now must have its monotonic reading.
func (s *Store) Record(now time.Time, events []api.Event, reports []api.Report, state State) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	oldest := s.oldestKept(now)
	state.Findings = bounded(state.Findings, oldest)
	s.state = state
	add(&s.events, events, now, oldest)
	add(&s.reports, reports, now, oldest)
	s.save()
}

// oldestKept is the zero time until the clock can be trusted, or a jump ahead would wipe the history.
func (s *Store) oldestKept(now time.Time) time.Time {
	if byWall := now.Round(0).Sub(s.steadySince); (byWall - now.Sub(s.steadySince)).Abs() > time.Hour {
		s.steadySince = now
	}
	if now.Sub(s.steadySince) < trustClockAfter {
		return time.Time{}
	}
	return now.Add(-maxAge)
}

// bounded drops the oldest cleared findings, and never one that stands.
func bounded(findings []api.Finding, oldest time.Time) []api.Finding {
	findings = slices.Clone(findings)
	size := 0
	slices.Reverse(findings)
	findings = slices.DeleteFunc(findings, func(f api.Finding) bool {
		if f.Cleared == nil {
			return false
		}
		data, _ := json.Marshal(f) // save reports any error
		size += len(data)
		return size > maxBytes || f.Cleared.Time.Valid && f.Cleared.Time.Value.Before(oldest)
	})
	slices.Reverse(findings)
	return findings
}

// State returns what the last Record left.
func (s *Store) State() State {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.state
}

// Events returns those that have happened since a time, in the order that they were recorded.
func (s *Store) Events(since time.Time) []api.Event {
	return decode[api.Event](s.EncodedEvents(since))
}

// EncodedEvents is [Store.Events] in JSON. It copies nothing, and its reader holds nobody up.
func (s *Store) EncodedEvents(since time.Time) iter.Seq[[]byte] {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.events.since(since)
}

// Reports returns those that cover a GPU, the oldest first.
func (s *Store) Reports(uuid api.UUID) []api.Report {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(decode[api.Report](s.reports.since(time.Time{})), func(r api.Report) bool {
		return !slices.ContainsFunc(r.GPUs, func(g api.GPUReport) bool { return g.UUID == uuid })
	})
}

// Problem says what is wrong with the file, and is empty if nothing is.
func (s *Store) Problem() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != "" {
		return s.failure
	}
	return s.setAside
}
