// Package guides holds the transcripts in docs/guides to what the real binary prints on each guide's simulated node.
package guides

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) { simtest.Main(m) }

var update = flag.Bool("update", false, "put the whole output in place of one that differs")

func TestGuides(t *testing.T) {
	pages, err := filepath.Glob("../../docs/guides/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no guide (%v)", err)
	}
	for _, page := range pages {
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkGuide(t, name, page)
		})
	}
}

func checkGuide(t *testing.T, name, page string) {
	text, err := os.ReadFile(page)
	simtest.Check(t, err)
	lines := slices.Collect(strings.Lines(string(text)))
	steps := stepsIn(lines)
	if len(steps) == 0 {
		t.Fatalf("%s has no command in a console block", page)
	}
	outputs := follow(t, name, steps)
	for i, s := range slices.Backward(steps) {
		shown := strings.Join(lines[s.start:s.end], "")
		switch {
		case shows(shown, outputs[i]):
		case *update:
			lines = slices.Replace(lines, s.start, s.end, indented(outputs[i], s.indent)...)
		default:
			t.Errorf("%s:%d: %s printed:\n%s\nbut the guide shows:\n%s", page, s.start, s.command, outputs[i], shown)
		}
	}
	if *update {
		simtest.Check(t, os.WriteFile(page, []byte(strings.Join(lines, "")), 0o644))
	}
}

// A step is a command in a console block. The guide's lines from start to end show its output.
type step struct {
	command, indent string
	start, end      int
}

func stepsIn(lines []string) (steps []step) {
	inConsole := false
	for i, line := range lines {
		text := strings.TrimSpace(line)
		switch command, isCommand := strings.CutPrefix(text, "$ "); {
		case strings.HasPrefix(text, "```"):
			inConsole = text == "```console"
		case inConsole && isCommand:
			indent, _, _ := strings.Cut(line, "$")
			steps = append(steps, step{command: command, indent: indent, start: i + 1, end: i + 1})
		case inConsole && len(steps) > 0:
			steps[len(steps)-1].end = i + 1
		}
	}
	return steps
}

// follow types the commands into the shell that the guide's reader gets, and returns what each printed.
func follow(t *testing.T, name string, steps []step) []string {
	const separator = "-- end of output --\n"
	script := fmt.Sprintf("separate() { local status=$?; printf %%s '%s'; return $status; }\n", separator)
	for _, s := range steps {
		script += "{ " + s.command + "; } </dev/null; separate\n"
	}
	stage, err := filepath.Abs("stage")
	simtest.Check(t, err)
	shell := simtest.NewNode(t).With("TZ=UTC").Program(stage, name)
	shell.Stdin = strings.NewReader(script + "exit 0\n")
	printed, err := shell.CombinedOutput()
	outputs := strings.Split(string(printed), separator)
	if err != nil || len(outputs) != len(steps)+1 {
		t.Fatalf("the node's shell ended early (%v):\n%s", err, printed)
	}
	return outputs
}

func indented(output, indent string) (lines []string) {
	for line := range strings.Lines(output) {
		if line != "\n" {
			line = indent + line
		}
		lines = append(lines, line)
	}
	return lines
}

// varying matches dates, times of day, durations, random seeds, and graphs over time.
var varying = regexp.MustCompile(`(\b[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d|\b\d\d:\d\d(:\d\d)?\b|\b[\d.]+ s\b|seed \d{6,}|[·▁-█]{8,}`)

// masked also evens out spaces, since a masked value's length moves the columns after it.
func masked(text string) (lines []string) {
	for line := range strings.Lines(varying.ReplaceAllString(text, "#")) {
		lines = append(lines, strings.Join(strings.Fields(line), " ")+"\n")
	}
	return lines
}

// shows reports whether shown is the whole output, but for cuts. An ellipsis stands for a part of a line or, alone, for any lines.
func shows(shown, output string) bool {
	pattern := `\A`
	for _, line := range masked(shown) {
		if line == "…\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
	}
	return regexp.MustCompile(pattern + `\z`).MatchString(strings.Join(masked(output), ""))
}

func TestOnlyCutsAndVaryingValuesMayDiffer(t *testing.T) {
	const output = "gpu 1  failed 3 s ago\nat 03:12:45\nbit 5\n"
	for shown, want := range map[string]bool{
		"gpu 1 failed 12 s ago\nat 11:00:00\nbit 5\n": true,
		"gpu 1 …\n…\nbit 5\n":                         true,
		"gpu 1 …\nbit 5\n":                            false,
		"gpu 2 …\n…\n":                                false,
		"…\nbit 6\n":                                  false,
		"…\nat 03:12:45\n":                            false,
		"":                                            false,
	} {
		simtest.Equal(t, shown, shows(shown, output), want)
	}
}
