// Package files_test gives each command its file as people really save it, and input past each limit.
package files_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) {
	simtest.Main(m)
}

// A reader is a command that takes a file, with a clean one.
type reader struct {
	name, clean string
	args        []string
	// refusal is its exit status for a file that it cannot use.
	refusal int
}

const (
	lostLine = "Apr  1 07:08:09 n7 kernel: NVRM: Xid (PCI:0000:4e:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.\n"
	bootLine = "Apr  1 07:00:00 n7 kernel: Linux version 6.8.0\n"
)

func readers(t *testing.T) []reader {
	report, err := os.ReadFile("../compare/testdata/report.json")
	simtest.Check(t, err)
	return []reader{
		{"settings", "# this node\npoll_interval = \"5s\"\n[xid_severity]\n63 = \"critical\"\n", []string{"explain", "63"}, 2},
		{"explain", bootLine + lostLine, []string{"explain", "file"}, 2},
		{"compare", string(report), []string{"compare", "file"}, 3},
		{"report", string(report), []string{"report", "file", "-o", "-"}, 2},
	}
}

func (r reader) node(t *testing.T) *simtest.Node {
	n := simtest.NewNode(t)
	if r.name == "settings" {
		n.Env = append(n.Env, "GPUD_CONFIG=file")
	}
	return n
}

// refuses runs the command on the node's "file". Long messages are wrapped, so it compares words.
func (r reader) refuses(t *testing.T, n *simtest.Node, words string) {
	t.Helper()
	got := n.Run(r.args...)
	simtest.Equal(t, r.name+"'s exit for "+words, got.Exit, r.refusal)
	simtest.Holds(t, strings.Join(strings.Fields(got.Stdout+got.Stderr), " "), words)
	if !namesTheFile.MatchString(got.Stdout + got.Stderr) {
		t.Errorf("%s does not name the file:\n%s%s", r.name, got.Stdout, got.Stderr)
	}
}

var namesTheFile = regexp.MustCompile(`\bfile"?[:,]`)

// packed pipes text through a program, for a format that Go cannot write.
func packed(t *testing.T, program, text string) string {
	cmd := exec.CommandContext(t.Context(), simtest.Program(t, program))
	cmd.Stdin = strings.NewReader(text)
	out, err := cmd.Output()
	simtest.Check(t, err)
	return string(out)
}

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}
