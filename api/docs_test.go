package api_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/api.md")

func TestPageListsTheRoutes(t *testing.T) {
	text, err := os.ReadFile("openapi.json")
	simtest.Check(t, err)
	type route struct{ Summary, Description string }
	var described struct {
		Paths map[string]struct{ Get, Post *route }
	}
	simtest.Check(t, json.Unmarshal(text, &described))
	var rows []string
	for path, routes := range described.Paths {
		for method, r := range map[string]*route{"GET": routes.Get, "POST": routes.Post} {
			if r != nil {
				rows = append(rows, fmt.Sprintf("| `%s %s` | %s |", method, path, strings.TrimSpace(r.Summary+". "+r.Description)))
			}
		}
	}
	slices.Sort(rows)
	simtest.DocTable(t, "../docs/api.md", "## The socket", rows, *update)
}
