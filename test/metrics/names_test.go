package metrics

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite testdata/names.txt")

const namesFile = "testdata/names.txt"

// Dashboards and alerts depend on these lines. Add to them, but never change or remove one.
func TestNamesTypesAndLabelsAreAsReleased(t *testing.T) {
	m := newMachine(t, "gpus 3", "gpu * fan=30 nvlinks=1 fabric_state=3 retired_pages=0,0,0 remapped_rows=0,0,0,0", "gpu 2 mig=0")
	m.serve("--dcgm-metrics")
	m.Expect(0, "", "selftest", "--gpu", "0,1", "--only", "memory,pcie,tensor,peer")
	m.Expect(0, "", "burn", "--gpu", "0", "--duration", "1s")
	m.Printk(simtest.Xid(0, 48), simtest.Xid(7, 48))
	var lines []string
	for name, family := range m.await("gpud_node_finding", "1") {
		labels := map[string]bool{}
		for _, series := range family.Metric {
			for _, l := range series.Label {
				labels[l.GetName()] = true
			}
		}
		lines = append(lines, fmt.Sprintf("%s %s {%s}\n", name, strings.ToLower(family.Type.String()), strings.Join(slices.Sorted(maps.Keys(labels)), ",")))
	}
	if slices.Sort(lines); *update {
		simtest.Check(t, os.WriteFile(namesFile, []byte(strings.Join(lines, "")), 0o644))
	}
	released := slices.Collect(strings.Lines(read(t, namesFile)))
	for _, line := range released {
		if !slices.Contains(lines, line) {
			t.Error("removed or changed:", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(released, line) {
			t.Error("new, so run this test with -update:", line)
		}
	}
}

func TestSourceAndManualHaveTheReleasedNames(t *testing.T) {
	files, err := filepath.Glob(repositoryPath(t, "internal/metrics/*.go"))
	simtest.Check(t, err)
	var source string
	for _, file := range files {
		source += read(t, file)
	}
	namesIn := func(text, before string) (names []string) {
		for _, match := range regexp.MustCompile(before+`((?:gpud|DCGM_FI_DEV)_\w+)`).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		return names
	}
	released := namesIn(read(t, namesFile), "(?m)^")
	for where, names := range map[string][]string{
		"internal/metrics": namesIn(source, `"`), "docs/metrics.md": namesIn(read(t, repositoryPath(t, "docs/metrics.md")), "`"),
	} {
		for _, name := range slices.Concat(names, released) {
			if here, there := slices.Contains(names, name), slices.Contains(released, name); here != there {
				t.Errorf("%s: in %s %v, in %s %v", name, where, here, namesFile, there)
			}
		}
	}
}
