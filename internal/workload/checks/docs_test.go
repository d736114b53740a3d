package checks

import (
	"flag"
	"fmt"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/checks.md")

func TestPageListsTheChecks(t *testing.T) {
	var rows []string
	for _, c := range All {
		names := "the GPU"
		switch {
		case c.OnSMs:
			names = "the SM"
		case c.NeedsSeveralGPUs():
			names = "the link"
		}
		rows = append(rows, fmt.Sprintf("| `%s` | `%s` | %s | %s |", c.Name, c.Level, c.covers, names))
	}
	simtest.DocTable(t, "../../../docs/checks.md", "## Levels", rows, *update)
}
