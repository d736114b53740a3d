package history

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/gpud/gpud/api"
)

func record(s *Store, now time.Time, message string) {
	report := api.Report{GPUs: []api.GPUReport{{Identity: api.Identity{UUID: "GPU-aa"}}}}
	state := s.State()
	state.Cursor.Next++
	state.Findings = append(slices.Clip(state.Findings), api.Finding{}, api.Finding{Cleared: &api.Clearance{Time: api.Some(now)}})
	s.Record(now, []api.Event{{Message: message}}, []api.Report{report}, state)
}

func reopen(t *testing.T, s *Store) *Store {
	_ = s.Close()
	s = Open(filepath.Dir(s.path))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestRestartAndBounds(t *testing.T) {
	s, now := Open(t.TempDir()), time.Now()
	for range 6 {
		record(s, now, strings.Repeat("x", maxBytes/4))
	}
	s = reopen(t, s)
	if n := len(s.Events(now)); n != 3 || s.State().Cursor.Next != 6 || len(s.Reports("GPU-aa")) != 6 || len(s.Reports("GPU-bb")) != 0 {
		t.Errorf("%d events, cursor %v, %s", n, s.State().Cursor, s.Problem())
	}
	record(s, now.Add(2*maxAge), "late")
	s = reopen(t, s)
	if len(s.Events(now)) != 1 || len(s.State().Findings) != 7+1 {
		t.Errorf("%d events, %d findings", len(s.Events(now)), len(s.State().Findings))
	}
}

// The daemon's readers hold the same findings, and take no lock.
func TestRecordLeavesItsCallersFindingsAlone(t *testing.T) {
	s, now := reopen(t, Open(t.TempDir())), time.Now()
	findings := []api.Finding{{Count: 1, Cleared: &api.Clearance{Time: api.Some(now)}}, {Count: 2}}
	s.Record(now.Add(2*maxAge), nil, nil, State{Findings: findings})
	if len(s.State().Findings) != 1 || findings[0].Count != 1 || findings[1].Count != 2 {
		t.Errorf("%d findings were kept, and the caller has %+v", len(s.State().Findings), findings)
	}
}

func TestFailedWritesAreMadeUp(t *testing.T) {
	s := Open(t.TempDir())
	s.db.MaxSize = 1
	record(s, time.Now(), strings.Repeat("x", maxBytes/2))
	if !strings.Contains(s.Problem(), "cannot write") || len(s.Events(time.Time{})) != 1 {
		t.Errorf("problem %q", s.Problem())
	}
	s.db.MaxSize = 0
	record(s, time.Now(), "next")
	if s.Problem() != "" || len(reopen(t, s).Events(time.Time{})) != 2 {
		t.Errorf("an event was lost; problem %q", s.Problem())
	}
}

func TestDamagedFileIsSetAside(t *testing.T) {
	for _, sound := range []int{0, 2 * os.Getpagesize()} {
		s := Open(t.TempDir())
		record(s, time.Now(), "old")
		_ = s.Close()
		data, _ := os.ReadFile(s.path)
		_ = os.WriteFile(s.path, append(data[:sound], bytes.Repeat([]byte{0xa5}, len(data)-sound)...), 0o600)
		s = reopen(t, s)
		record(s, time.Now(), "new")
		aside, _ := filepath.Glob(s.path + ".damaged-*")
		if len(aside) != 1 || !strings.Contains(s.Problem(), "set aside") || len(reopen(t, s).Events(time.Time{})) != 1 {
			t.Errorf("%v, problem %q", aside, s.Problem())
		}
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	s := Open(t.TempDir())
	record(s, time.Now(), "old")
	_ = s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("2")) })
	s = reopen(t, s)
	record(s, time.Now(), "new")
	if problem := reopen(t, s).Problem(); !strings.Contains(problem, "another release") {
		t.Errorf("problem %q", problem)
	}
}
