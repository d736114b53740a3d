package query

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/query.md")

func TestPageHoldsTheFields(t *testing.T) {
	var rows []string
	for _, f := range Fields() {
		var aliases []string
		for _, alias := range f.Names[1:] {
			aliases = append(aliases, "`"+alias+"`")
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | `%s` | %s |", f.Names[0], strings.Join(aliases, ", "), f.Unit, f.key, either(f.Own, "gpud's own", "")))
	}
	simtest.DocTable(t, "../../../docs/query.md", "## Fields", rows, *update)
}
