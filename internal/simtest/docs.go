package simtest

import (
	"os"
	"strings"
	"testing"
)

// DocTable holds the first table under a heading of a Markdown page to the given rows. With update it rewrites them.
func DocTable(t testing.TB, page, heading string, rows []string, update bool) {
	t.Helper()
	data, err := os.ReadFile(page)
	Check(t, err)
	_, section, _ := strings.Cut(string(data), "\n"+heading+"\n")
	_, rest, found := strings.Cut(section, "---|\n")
	if !found {
		t.Fatalf("%s has no table under %q", page, heading)
	}
	before := strings.TrimSuffix(string(data), rest)
	for strings.HasPrefix(rest, "|") {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	table := strings.ReplaceAll(strings.Join(rows, "\n"), "|  |", "| |")
	want := before + strings.ReplaceAll(table, "|  |", "| |") + "\n" + rest
	if update {
		Check(t, os.WriteFile(page, []byte(want), 0o644))
	} else if want != string(data) {
		t.Errorf("the table under %q in %s differs from the code. Run: make docs", heading, page)
	}
}
