package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/history"
)

// Each folder under testdata/stored holds what one release wrote, and what it read back from
// that. When a format changes, add a folder, and leave the others as they are.
func eachRelease(t *testing.T, test func(t *testing.T, n *simtest.Node)) {
	t.Parallel()
	releases, err := filepath.Glob("testdata/stored/*")
	if err != nil || releases == nil {
		t.Fatal("there is nothing stored:", err)
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			n := simtest.NewNode(t, "gpus 3")
			simtest.Check(t, os.CopyFS(n.Path("state"), os.DirFS(release)))
			test(t, n)
		})
	}
}

// includes allows for keys that later releases add.
func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, ok := got.(map[string]any)
		for key := range want {
			ok = ok && includes(members[key], want[key])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i := range want {
			ok = ok && includes(items[i], want[i])
		}
		return ok
	}
	return reflect.DeepEqual(got, want)
}

// It reads the store directly, since no route gives all of it.
func TestHistoryOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *simtest.Node) {
		store := history.Open(n.Path("state"))
		defer func() { simtest.Check(t, store.Close()) }()
		simtest.Equal(t, "the problem", store.Problem(), "")
		text, err := json.Marshal(map[string]any{
			"state": store.State(), "events": store.Events(time.Time{}), "reports": store.Reports(store.State().Inventory[1].UUID),
		})
		simtest.Check(t, err)
		var got, want any
		simtest.Check(t, json.Unmarshal(text, &got))
		simtest.Check(t, json.Unmarshal([]byte(n.Read("state/history.json")), &want))
		if !includes(got, want) {
			t.Errorf("it does not hold all of history.json:\n%s", text)
		}
	})
}

func TestADaemonTakesUpStoredSettingsAndFindings(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *simtest.Node) {
		n.Boot("first")
		n.Serve("--config", n.Path("state/gpud.toml"))
		h := simtest.RunJSON[api.Health](n, 1, "status")
		if h.Notes != nil || h.GPUs[0].Verdict != api.Healthy || h.GPUs[1].Reason != api.ReasonWrongResult || h.GPUs[2].Reason != "xid_48" {
			t.Errorf("%+v", h)
		}
	})
}

func TestSavedReportsOpen(t *testing.T) {
	eachRelease(t, func(_ *testing.T, n *simtest.Node) {
		n.Expect(1, "SM 2", "compare", "state/selftest.json")
		n.Expect(1, "SM 2", "report", "--output", "-", "state/selftest.json")
	})
}

// The daemon had a wrong result on gpu 1 and an Xid 48 on gpu 2. A command then acknowledged the
// Xid, and found a wrong result on gpu 0.
func TestSharedFindingsOpen(t *testing.T) {
	t.Parallel()
	formats, err := filepath.Glob("testdata/shared/*")
	if err != nil || formats == nil {
		t.Fatal("there is nothing stored:", err)
	}
	for _, format := range formats {
		n := simtest.Booted(t, "gpus 3")
		simtest.Check(t, os.CopyFS(n.Path("state"), os.DirFS(format)))
		simtest.Equal(t, format, simtest.Findings(simtest.RunJSON[api.Health](n, 1, "status")), "0:wrong_result 1:wrong_result")
		n.Expect(0, "reseated", "events")
	}
}
