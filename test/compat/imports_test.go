package compat

import (
	"slices"
	"strings"
	"testing"
)

// The manual's table of packages is the rule: each may import only those that come after it.
func TestImportsPointDownTheTable(t *testing.T) {
	t.Parallel()
	_, table, _ := strings.Cut(read(t, root(t), "docs/architecture.md"), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	order := matches("`([a-z/]+)`", strings.Join(matches(`(?m)^\| ([^|]+) \|`, table), " "))

	var built []string
	for line := range strings.Lines(goTool(t, root(t), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/gpud")) {
		paths := strings.Fields(line)
		importer, isOurs := strings.CutPrefix(paths[0], module+"/")
		if !isOurs {
			continue
		}
		built = append(built, importer)
		for _, path := range paths[1:] {
			if imported, isOurs := strings.CutPrefix(path, module+"/"); isOurs && slices.Index(order, imported) < slices.Index(order, importer) {
				t.Errorf("%s imports %s, which is not below it", importer, imported)
			} else if first, _, _ := strings.Cut(path, "/"); importer == "api" && strings.Contains(first, ".") {
				t.Errorf("api imports %s, which is not in the standard library", path)
			}
		}
	}
	if slices.Sort(built); !slices.Equal(built, slices.Sorted(slices.Values(order))) {
		t.Errorf("gpud is built of\n%v\nand the table has\n%v", built, slices.Sorted(slices.Values(order)))
	}
}
