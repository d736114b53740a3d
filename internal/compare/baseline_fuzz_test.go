package compare

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// FuzzBaseline: a file is refused by name, as wrong usage, or else holds one healthy node.
func FuzzBaseline(f *testing.F) {
	for _, seed := range []string{
		sample, statusSample, sample + strings.Replace(sample, "n1", "n2", 1), sample[:90], strings.Replace(sample, "healthy", `\u001b[2J`, 1),
		`{"schema":1,"kind":"report","verdict":"healthy","selftest":` + sample + `}`,
	} {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "good.json")
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(path, text, 0o644); err != nil {
			t.Fatal(err)
		}
		baseline, err := ReadBaseline(path)
		if err != nil {
			if errcode.Of(err) != api.ReasonUsage || !strings.Contains(err.Error(), path) || len(err.Error()) > 2000 {
				t.Fatalf("the message is %q", err)
			}
			return
		}
		own := compareText(t, string(text))
		if own.NodeCount != 1 || len(own.Unreadable)+len(own.Injected) > 0 || baseline.CheckModel(identitiesOf(baseline.node.inventory())) != nil {
			t.Fatalf("it took %+v", own)
		}
		var fleet Fleet
		_ = fleet.Read("", strings.NewReader(sample))
		result, _ := fleet.Compare(baseline) // it may be of another model
		if _, err := json.Marshal(result); err != nil {
			t.Fatal(err)
		}
	})
}

// FuzzHostlist: whatever a report calls its host, scontrol gets that one node's name or none, and a node that is left out is told of.
func FuzzHostlist(f *testing.F) {
	for _, seed := range []string{"n2", "n2.example_1-a", "n[1-9]", "a,b", "-x", "ALL", "$(id)", "a b", "n2\n", ""} {
		f.Add(seed)
	}
	oneName := regexp.MustCompile(`^[[:alnum:]][\w.-]*$`)
	f.Fuzz(func(t *testing.T, host string) {
		quoted, _ := json.Marshal(host)
		report := strings.Replace(strings.ReplaceAll(sample, `"verdict":"healthy"`, `"verdict":"unhealthy","reason":"wrong_result"`), `"n1"`, string(quoted), 1)
		result := compareText(t, report)
		list, _, unnamed := result.Hostlist()
		if list == "" && len(unnamed)+len(result.Unreadable) != 1 || list != "" && (!oneName.MatchString(list) || strings.EqualFold(list, "all") || list != host) {
			t.Errorf("%q gave %q, and left out %+v", host, list, unnamed)
		}
	})
}
