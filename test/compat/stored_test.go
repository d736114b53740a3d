package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/history"
	"github.com/gpud/gpud/internal/workload/bench"
)

func foldersOf(t *testing.T, kind string) []string {
	folders, err := filepath.Glob("testdata/" + kind + "/*")
	if err != nil || folders == nil {
		t.Fatal("there is nothing stored:", err)
	}
	return folders
}

// Each folder under testdata/stored holds what one release wrote, and what it read back from
// that. When a format changes, add a folder with [TestWriteFixtures], and leave the others as they are.
func eachRelease(t *testing.T, test func(t *testing.T, n *simtest.Node)) {
	t.Parallel()
	for _, release := range foldersOf(t, "stored") {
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

// holdsAll demands that a value, as JSON, includes all of a file.
func holdsAll(t *testing.T, value any, path string) {
	t.Helper()
	text, err := json.Marshal(value)
	simtest.Check(t, err)
	var got, want any
	simtest.Check(t, json.Unmarshal(text, &got))
	simtest.Check(t, json.Unmarshal([]byte(read(t, path)), &want))
	if !includes(got, want) {
		t.Errorf("this does not hold all of %s:\n%.10000s", path, text)
	}
}

// exists is for the files that an older folder lacks.
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func exitOf(verdict api.Verdict) int {
	return map[api.Verdict]int{api.Unhealthy: 1}[verdict]
}

func contentOf(store *history.Store) any {
	return map[string]any{"state": store.State(), "events": store.Events(time.Time{}), "reports": store.Reports(store.State().Inventory[1].UUID)}
}

// It reads the store directly, since no route gives all of it.
func TestHistoryOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *simtest.Node) {
		store := history.Open(n.Path("state"))
		defer func() { simtest.Check(t, store.Close()) }()
		simtest.Equal(t, "the problem", store.Problem(), "")
		holdsAll(t, contentOf(store), n.Path("state/history.json"))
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

func TestEachKindOfReportOpensWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *simtest.Node) {
		selftest := func(d *report.Data) any { return d.Selftest }
		for name, partOf := range map[string]func(*report.Data) any{
			"selftest": selftest, "baseline": selftest, "peers": selftest,
			"burn":   func(d *report.Data) any { return d.Burn },
			"status": func(d *report.Data) any { return d.Status },
			"report": func(d *report.Data) any { return d },
		} {
			path := n.Path("state/" + name + ".json")
			if !exists(path) {
				continue
			}
			d, err := report.Read(strings.NewReader(read(t, path)))
			simtest.Check(t, err)
			holdsAll(t, partOf(d), path)
			exit := exitOf(d.Verdict)
			n.Expect(exit, string(d.Verdict), "report", "--output", "-", path)
			result := simtest.RunJSON[compare.Result](n, exit, "compare", path)
			if result.NodeCount != 1 || result.Verdict != d.Verdict || len(result.Unreadable) > 0 {
				t.Errorf("%s: %+v", name, result)
			}
		}
		// No command reads a bench, but a program may.
		if path := n.Path("state/bench.json"); exists(path) {
			var saved bench.Report
			simtest.Check(t, json.Unmarshal([]byte(read(t, path)), &saved))
			holdsAll(t, saved, path)
		}
	})
}

// The folders that have a baseline have the settings that came with it.
func TestStoredSettingsKeepTheirMeaning(t *testing.T) {
	eachRelease(t, func(t *testing.T, n *simtest.Node) {
		if !exists(n.Path("state/baseline.json")) {
			return
		}
		n = n.With("GPUD_CONFIG="+n.Path("state/gpud.toml"), "GPUD_STATE_DIR="+n.Path("fresh"))
		for name, address := range map[string]string{"mlx5_0": "0000:a0:00.0", "mlx5_2": "0000:a2:00.0", "mlx5_4": "0000:a4:00.1"} {
			n.PlugAdapter(simtest.Adapter{Name: name, PCI: address})
		}
		h := simtest.RunJSON[api.Health](n, 0, "status")
		if simtest.Findings(h) != "node:network_ports_missing" || h.Findings[0].Severity != api.SeverityInfo {
			t.Errorf("with two of three ports ignored: %+v", h)
		}
		n.SetScenario("gpus 3", "gpu * memory=16M sms=2")
		n.Expect(0, "below_baseline", "selftest", "--gpu", "0", "--only", "memory", "--json")
	})
}

// standingAfter gives the findings of a sound node that has a folder's shared files.
func standingAfter(t testing.TB, folder string) string {
	n := simtest.Booted(t, "gpus 3")
	simtest.Check(t, os.CopyFS(n.Path("state"), os.DirFS(folder)))
	findings := simtest.Findings(simtest.RunJSON[api.Health](n, 1, "status"))
	n.Expect(0, "reseated", "events")
	return findings
}

// The daemon had a wrong result on gpu 1 and an Xid 48 on gpu 2. A command then acknowledged the
// Xid, and found a wrong result on gpu 0. Where more than that stands, standing.txt lists it all.
func TestSharedFindingsOpen(t *testing.T) {
	t.Parallel()
	for _, folder := range foldersOf(t, "shared") {
		want := "0:wrong_result 1:wrong_result"
		if exists(folder + "/standing.txt") {
			want = strings.TrimSpace(read(t, folder, "standing.txt"))
		}
		simtest.Equal(t, folder, standingAfter(t, folder), want)
	}
}

func TestSharedFilesOpenWhole(t *testing.T) {
	t.Parallel()
	for _, folder := range foldersOf(t, "shared") {
		n := simtest.Booted(t, "gpus 1")
		n.Write("state/findings.json", read(t, folder, "findings.json"))
		summary, err := history.Load(n.Path("state"))
		simtest.Check(t, err)
		// Load keeps these two keys to itself.
		var daemons struct {
			Format int   `json:"format"`
			Taken  int64 `json:"taken"`
			history.Summary
		}
		simtest.Check(t, json.Unmarshal([]byte(n.Read("state/findings.json")), &daemons))
		daemons.Summary = summary
		holdsAll(t, daemons, folder+"/findings.json")

		n.Write("state/pending.json", read(t, folder, "pending.json"))
		pending, err := history.ReadPending(n.Path("state"))
		simtest.Check(t, err)
		holdsAll(t, pending, folder+"/pending.json")

		// A pause ends with the boot that it names.
		if exists(folder + "/gpud.sock.paused") {
			n.Write("gpud.sock.paused", read(t, folder, "gpud.sock.paused"))
			n.Expect(3, "paused", "list")
			n.Boot("second")
			n.Expect(0, "", "list")
		}
	}
}
