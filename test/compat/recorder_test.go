package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// Each folder under testdata/recorder holds a flight record of one format, and what "gpud why --json" gave for
// its jobs. Job 4410 is in a coarse file. Job 4411 hung after an Xid 31, and its file was never closed.
func TestFlightRecordsOpen(t *testing.T) {
	t.Parallel()
	formats, err := filepath.Glob("testdata/recorder/*")
	if err != nil || formats == nil {
		t.Fatal("there is nothing stored:", err)
	}
	var shape []string
	for _, format := range formats {
		n := simtest.NewNode(t).With("TZ=UTC")
		simtest.Check(t, os.CopyFS(n.Path("state"), os.DirFS(format)))
		for _, job := range []string{"4410", "4411"} {
			var want any
			simtest.Check(t, json.Unmarshal([]byte(n.Read("state/"+job+".json")), &want))
			got := simtest.RunJSON[any](n, 0, "why", "--job", job)
			if !includes(got, want) {
				t.Errorf("%s: it does not give all of %s.json:\n%v", format, job, got)
			}
			shape = append(shape, shapeOf("why: ", got)...)
		}
	}
	simtest.Released(t, "testdata/why.txt", shape)
}
