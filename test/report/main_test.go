// Package report tests "gpud report" over the simulated driver.
package report

import (
	"encoding/json"
	"html"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

func booted(t *testing.T, scenario ...string) *simtest.Node {
	t.Parallel()
	n := simtest.NewNode(t, scenario...)
	n.Boot("first")
	return n
}

// words returns what a reader of the page sees.
func words(page string) string {
	text := regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`).ReplaceAllString(page, " ")
	return strings.Join(strings.Fields(html.UnescapeString(text)), " ")
}

// pageOf runs gpud report, and returns the page.
func pageOf(n *simtest.Node, exit int, args ...string) string {
	return n.Expect(exit, "", append([]string{"report", "--output", "-"}, args...)...)
}

func files(t *testing.T, n *simtest.Node, pattern string) (names []string) {
	paths, err := filepath.Glob(n.Path(pattern))
	simtest.Check(t, err)
	for _, path := range paths {
		names = append(names, strings.TrimPrefix(path, n.Dir+"/"))
	}
	return names
}

func saved(t *testing.T, n *simtest.Node, name string) (d report.Data) {
	t.Helper()
	simtest.Check(t, json.Unmarshal([]byte(n.Read(name)), &d))
	return d
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("%q is in: %s", part, text[max(0, i-100):min(len(text), i+100)])
		}
	}
}
