package history

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/kernlog"
)

const summaryName = "findings.json"

// A Summary is the part of the [State] that a local check starts from. The daemon keeps it in a
// small file that anyone may read, since its database is locked, private and slow to open.
type Summary struct {
	// Time is when it was written.
	Time      time.Time      `json:"time"`
	Cursor    kernlog.Cursor `json:"cursor"`
	Inventory []api.Identity `json:"inventory"`
	Findings  []api.Finding  `json:"findings"`
	Memory    health.State   `json:"memory"`
}

type summaryFile struct {
	header
	Taken int64 `json:"taken"`
	Summary
}

// summaryOf keeps only those cleared findings that the rules look back at.
func summaryOf(state State, now time.Time) summaryFile {
	findings := slices.DeleteFunc(slices.Clone(state.Findings), func(f api.Finding) bool {
		return f.Cleared != nil && f.Cleared.By != api.RemedyAck && (f.Cleared.By == api.RemedyRecovery || f.Severity == api.SeverityInfo)
	})
	return summaryFile{header{sharedFormat}, state.Taken, Summary{now.UTC(), state.Cursor, state.Inventory, findings, state.Memory}}
}

// writeSummary syncs only what would still stand after a loss of power.
func (s *Store) writeSummary() error {
	mustSync := slices.ContainsFunc(s.state.Findings, func(f api.Finding) bool { return f.Cleared == nil && health.OutlastsReboot(f) })
	summary := summaryOf(s.state, time.Now())
	if len(summary.Findings) > 0 {
		summary.Findings = owner.PublicView().Findings(summary.Findings)
	}
	return writeShared(filepath.Join(s.dir, summaryName), summary, mustSync)
}

// readSummary turns to the database if the file is damaged, or an older daemon wrote none.
func readSummary(dir string) (summaryFile, error) {
	var file summaryFile
	err := readShared(filepath.Join(dir, summaryName), &file)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errGarbled) {
		return file, err
	}
	s, err := readCopy(dir)
	if err != nil {
		return summaryFile{}, err
	}
	return summaryOf(s.state, time.Time{}), nil
}

// Load returns what the daemon last knew, with what commands have added since. It takes no
// lock. With an error it still returns the part that could be read.
func Load(dir string) (Summary, error) {
	// In the other order, a command could drop what the daemon took between the two reads.
	pending, pendingErr := ReadPending(dir)
	file, err := readSummary(dir)
	pending.after(file.Taken).applyTo(&file.Summary)
	return file.Summary, cmp.Or(err, pendingErr)
}
