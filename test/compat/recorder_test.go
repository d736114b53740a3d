package compat

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/flight"
)

// A record is all that a recorder's files hold.
type record struct {
	Intervals []flight.Interval `json:"intervals"`
	Processes []flight.Process  `json:"processes"`
	Events    []api.Event       `json:"events"`
}

func recordIn(stateDir string) (r record) {
	reader := flight.Open(stateDir)
	from, to := reader.Start(), reader.Start().Add(24*time.Hour)
	r.Intervals = reader.Intervals(from, to)
	r.Processes, r.Events = reader.Activity(from, to)
	return r
}

// Each folder under testdata/recorder holds a flight record of one format, and what "gpud why --json" gave for
// its jobs. In the folder 1, job 4410 is in a coarse file, and job 4411 hung after an Xid 31 in a file that was never closed.
func TestFlightRecordsOpen(t *testing.T) {
	t.Parallel()
	var shape []string
	for _, format := range foldersOf(t, "recorder") {
		n := simtest.NewNode(t).With("TZ=UTC")
		simtest.Check(t, os.CopyFS(n.Path("state"), os.DirFS(format)))
		for _, job := range []string{"4410", "4411"} {
			path := format + "/" + job + ".json"
			var stored api.Outcome
			simtest.Check(t, json.Unmarshal([]byte(read(t, path)), &stored))
			got := simtest.RunJSON[any](n, exitOf(stored.Verdict), "why", "--job", job)
			holdsAll(t, got, path)
			shape = append(shape, shapeOf("why: ", got)...)
		}
		if exists(format + "/record.json") {
			holdsAll(t, recordIn(format), format+"/record.json")
		}
	}
	simtest.Released(t, "testdata/why.txt", shape)
}
