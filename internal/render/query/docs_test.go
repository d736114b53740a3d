package query

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/metrics.md")

func TestPageHoldsTheFields(t *testing.T) {
	var rows []string
	for _, f := range keptFields() {
		var aliases []string
		for _, alias := range f.Names[1:] {
			aliases = append(aliases, "`"+alias+"`")
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | `%s` | %s |", f.Names[0], strings.Join(aliases, ", "), f.Unit, f.key, either(f.Own, "gpud's own", "")))
	}
	simtest.DocTable(t, "../../../docs/metrics.md", "### Fields", rows, *update)
}

func TestPageHoldsTheExtras(t *testing.T) {
	names := map[string][]string{}
	for _, f := range extraFields() {
		group := strings.FieldsFunc(f.Names[0], func(r rune) bool { return r == '.' || r == '_' })[0]
		names[group] = append(names[group], "`"+strings.Join(f.Names, "` or `")+"`")
	}
	var rows []string
	for _, group := range slices.Sorted(maps.Keys(names)) {
		rows = append(rows, fmt.Sprintf("| %s | %s |", group, strings.Join(names[group], ", ")))
	}
	simtest.DocTable(t, "../../../docs/metrics.md", "#### Fields read from the devices", rows, *update)
}
