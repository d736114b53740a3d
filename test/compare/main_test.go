// Package compare_test runs "gpud compare" as a user does.
package compare_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

func TestMain(m *testing.M) {
	simtest.Main(m)
}

// newFleet copies one simulated GPU's report, from the standard level, to every GPU of a fleet.
func newFleet(t testing.TB, nodes, gpusEach int) []api.Report {
	t.Helper()
	saved, err := os.ReadFile("testdata/report.json")
	if err != nil {
		t.Fatal(err)
	}
	var pattern api.Report
	if err := json.Unmarshal(saved, &pattern); err != nil {
		t.Fatal(err)
	}
	pattern.GPUs = slices.Repeat(pattern.GPUs[:1], gpusEach)
	fleet := make([]api.Report, nodes)
	for i := range fleet {
		fleet[i] = clone(pattern)
		number(&fleet[i], i)
	}
	return fleet
}

// clone copies all that the tests change.
func clone(r api.Report) api.Report {
	r.NetworkPorts = slices.Clone(r.NetworkPorts)
	r.GPUs = slices.Clone(r.GPUs)
	for i := range r.GPUs {
		g := &r.GPUs[i]
		g.Peers = slices.Clone(g.Peers)
		g.Checks = slices.Clone(g.Checks)
		for k := range g.Checks {
			g.Checks[k].Measurements = maps.Clone(g.Checks[k].Measurements)
		}
	}
	return r
}

func number(r *api.Report, node int) {
	r.Host = fmt.Sprintf("node%02d", node)
	for i := range r.GPUs {
		g := &r.GPUs[i]
		g.Index, g.UUID, g.Serial = i, api.UUID(fmt.Sprintf("GPU-%08x-d0e1-4c2b-9f3a-%012x", node, i)), api.Some(fmt.Sprintf("165%08d%02d", node, i))
	}
}

func check(g *api.GPUReport, name string) *api.Check {
	return &g.Checks[slices.IndexFunc(g.Checks, func(c api.Check) bool { return c.Name == name })]
}

func scaleWrites(g *api.GPUReport, factor float64) {
	check(g, "memory").Measurements[suite.WriteRate] *= factor
}

// printed is reports as gpud prints them.
func printed(reports ...api.Report) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetIndent("", "  ")
	for _, r := range reports {
		if err := encoder.Encode(r); err != nil {
			panic(err)
		}
	}
	return b.String()
}

// compareStream pipes text in, and demands the exit status unless that is negative.
func compareStream(t testing.TB, exit int, text string, flags ...string) (r compare.Result) {
	t.Helper()
	cmd := simtest.NewNode(t).Command(append([]string{"compare", "-", "--json"}, flags...)...)
	cmd.Stdin = strings.NewReader(text)
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, &r); err != nil || exit >= 0 && cmd.ProcessState.ExitCode() != exit {
		t.Fatalf("exit %d, want %d (%v):\n%+v", cmd.ProcessState.ExitCode(), exit, err, r)
	}
	return r
}

// named lists findings as in "node01/2 node03".
func named(findings []compare.Finding) string {
	var names []string
	for _, f := range findings {
		if f.GPU != nil {
			f.Host += fmt.Sprint("/", f.GPU.Index)
		}
		names = append(names, f.Host)
	}
	return strings.Join(names, " ")
}

func hasNote(r compare.Result, text string) bool {
	return strings.Contains(strings.Join(r.Notes, "\n"), text)
}
