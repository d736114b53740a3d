package query

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/query.md")

func TestPageHoldsTheFields(t *testing.T) {
	var rows []string
	for _, f := range keptFields() {
		var aliases []string
		for _, alias := range f.Names[1:] {
			aliases = append(aliases, "`"+alias+"`")
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | `%s` | %s |", f.Names[0], strings.Join(aliases, ", "), f.Unit, f.key, either(f.Own, "gpud's own", "")))
	}
	simtest.DocTable(t, "../../../docs/query.md", "## Fields", rows, *update)
}

func TestPageHoldsTheExtras(t *testing.T) {
	var groups []string
	names := map[string][]string{}
	for _, f := range extraFields() {
		group, rest := "", f.Names[0]
		if i := strings.LastIndex(rest, "."); i >= 0 {
			group, rest = rest[:i+1], rest[i+1:]
		}
		if names[group] == nil {
			groups = append(groups, group)
		}
		names[group] = append(names[group], "`"+rest+"`")
	}
	var rows []string
	for _, group := range slices.Sorted(slices.Values(groups)) {
		rows = append(rows, fmt.Sprintf("| %s | %s |", either(group == "", "", "`"+group+"`"), strings.Join(names[group], ", ")))
	}
	simtest.DocTable(t, "../../../docs/query.md", "### Fields read from the devices", rows, *update)
}
