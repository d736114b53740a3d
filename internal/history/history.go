// Package history remembers findings, events and reports across restarts. It serves
// from memory and writes through to bbolt, so a failing disk costs only durability.
package history

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
)

// The bounds. Events, reports and cleared findings each get maxBytes.
const (
	maxAge   = 90 * 24 * time.Hour
	maxBytes = 1 << 20
)

// State is what holds now. Do not change what a [Store] returns.
type State struct {
	Cursor    kernlog.Cursor `json:"cursor"`
	Inventory []api.Identity `json:"inventory"`
	// Findings holds the cleared ones too, with their notes.
	Findings []api.Finding `json:"findings"`
	Memory   health.Memory `json:"memory"`
	// Tested holds when each card was last self-tested.
	Tested map[api.UUID]time.Time `json:"tested,omitempty"`
	// Verdicts holds those last announced. The node's is under the empty UUID.
	Verdicts map[api.UUID]api.Verdict `json:"verdicts,omitempty"`
}

// Store is safe for concurrent use.
type Store struct {
	mutex           sync.Mutex
	path            string
	db              *bolt.DB
	state           State
	events, reports journal
	// setAside and failure are the two parts of Problem.
	setAside, failure string
}

// Record makes one transaction of events, reports and the state that follows from
// them. change gets a copy of the state, whose maps it may only replace. It must not call the store.
func (s *Store) Record(now time.Time, events []api.Event, reports []api.Report, change func(*State)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	state := s.state
	state.Inventory, state.Findings = slices.Clone(state.Inventory), slices.Clone(state.Findings)
	change(&state)
	state.Findings = bounded(state.Findings, now)
	s.state = state
	add(&s.events, events, now)
	add(&s.reports, reports, now)
	s.save()
}

// bounded drops the oldest cleared findings, and never one that stands.
func bounded(findings []api.Finding, now time.Time) []api.Finding {
	size := 0
	slices.Reverse(findings)
	findings = slices.DeleteFunc(findings, func(f api.Finding) bool {
		if f.Cleared == nil {
			return false
		}
		data, _ := json.Marshal(f) // save reports any error
		size += len(data)
		return size > maxBytes || f.Cleared.Time.Valid && now.Sub(f.Cleared.Time.Value) > maxAge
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

// Events returns those recorded since a time, the oldest first.
func (s *Store) Events(since time.Time) []api.Event {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return decode[api.Event](&s.events, since)
}

// Reports returns those that cover a GPU, the oldest first.
func (s *Store) Reports(uuid api.UUID) []api.Report {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(decode[api.Report](&s.reports, time.Time{}), func(r api.Report) bool {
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
