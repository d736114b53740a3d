package local

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/history"
)

// FuzzStateDirectory: whatever findings.json and pending.json hold, an error names its file,
// the rules run, and a card that has just given a wrong result is unhealthy.
func FuzzStateDirectory(f *testing.F) {
	folders, err := filepath.Glob("../../../test/compat/testdata/shared/*")
	simtest.Check(f, err)
	for _, folder := range folders {
		findings, err := os.ReadFile(folder + "/findings.json")
		simtest.Check(f, err)
		pending, err := os.ReadFile(folder + "/pending.json")
		simtest.Check(f, err)
		f.Add(findings, pending)
	}
	const uuid, onCard = "GPU-a00051a0-d0e1-4c2b-9f3a-5e1b7c0d0000", `"uuid":"GPU-a00051a0-d0e1-4c2b-9f3a-5e1b7c0d0000"`
	f.Add([]byte(`{"format":2}`), []byte(`{"format":1,"number":1,"findings":[{"number":1,"value":{"code":"xid_48",`+onCard+`}}]}`))
	f.Add([]byte(`{"format":1,"time":"9999-01-01T00:00:00Z","findings":[{"code":"wrong_result","severity":"info","count":-1,`+onCard+`}]}`), []byte("{"))

	dir := f.TempDir()
	id := api.Identity{UUID: uuid, PCI: api.Some("0000:1b:00.0")}
	f.Fuzz(func(t *testing.T, findings, pending []byte) {
		simtest.Check(t, os.WriteFile(dir+"/findings.json", findings, 0o644))
		simtest.Check(t, os.WriteFile(dir+"/pending.json", pending, 0o644))
		stored, err := history.Load(dir)
		if err != nil && !strings.HasPrefix(err.Error(), dir) {
			t.Errorf("the message is %q", err)
		}
		wrong := api.Outcome{Verdict: api.Unhealthy, Reason: api.ReasonWrongResult}
		failed := []api.Check{{Name: "sm", Status: api.Fail, Reason: api.ReasonWrongResult}}
		check := Check{
			Settings: new(config.Settings), Host: Host{Stored: stored},
			Readings: Readings{GPUs: []api.GPU{{Identity: id}}, Samples: []api.Sample{{
				UUID: uuid, Time: time.Now(), EnergyJoules: api.Some(1.0), CorrectedECCErrors: api.Some[uint64](1), UncorrectedECCErrors: api.Some[uint64](0),
				PCIeReplays: api.Some[uint64](1), NVLinks: api.Some([]api.NVLink{{Link: 0, Active: true}, {Link: 1}}),
			}}},
			Run: &api.Report{Time: time.Now(), Outcome: wrong, GPUs: []api.GPUReport{{Identity: id, Outcome: wrong, Checks: failed}}},
		}
		evaluation := check.Evaluate()
		h := check.Health(evaluation)
		isUnhealthy := func(g api.GPUHealth) bool { return g.UUID == uuid && g.Verdict == api.Unhealthy }
		if h.Verdict != api.Unhealthy || !slices.ContainsFunc(h.GPUs, isUnhealthy) {
			t.Errorf("the node is %+v", h)
		}
		if _, err := json.Marshal([]any{h, evaluation}); err != nil {
			t.Error(err)
		}
	})
}
