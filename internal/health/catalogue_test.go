package health

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/findings.md")

const page = "../../docs/findings.md"

func row(name, summary string, d api.Diagnosis) string {
	var remedies []string
	for _, r := range d.ClearsOn {
		remedies = append(remedies, string(r))
	}
	return fmt.Sprintf("| %s | %s | %s | %s | `%s` | %s |\n", name, summary, d.Severity, d.Fault, d.Action, strings.Join(remedies, ", "))
}

func numberedRows(table []numbered) (rows string) {
	for _, n := range table {
		name := fmt.Sprint(n.first)
		if n.last != n.first {
			name += fmt.Sprint("-", n.last)
		}
		rows += row(name, n.summary, n.diagnosis(""))
	}
	return rows
}

func TestPageHoldsTheCatalogue(t *testing.T) {
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	tables := map[string]string{"Xid": numberedRows(xids[:]), "SXid": numberedRows(sxids[:])}
	for _, k := range catalogue() {
		tables["Code"] += row("`"+k.code+"`", k.summary, k.after(0))
	}
	want := string(data)
	for name, rows := range tables {
		header := "| " + name + " | Meaning | Severity | Fault | Action | Clears on |\n|---|---|---|---|---|---|\n"
		before, rest, found := strings.Cut(want, header)
		if !found {
			t.Fatalf("%s has no table of each %s", page, name)
		}
		for strings.HasPrefix(rest, "|") {
			_, rest, _ = strings.Cut(rest, "\n")
		}
		want = before + header + rows + rest
	}
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want != string(data) {
		t.Error("docs/findings.md differs from the catalogue. Run: make docs")
	}
}

func TestEveryKindCanBeActedOn(t *testing.T) {
	for _, k := range catalogue() {
		d := k.after(0)
		if ruleOf(k.code) != k || d.Advice == "" || len(d.ClearsOn) == 0 || d.Severity == critical && !stronger(d.Action, restartJob) {
			t.Errorf("%+v", d)
		}
	}
}
