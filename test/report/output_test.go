package report

import (
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestNothingIsOverwritten(t *testing.T) {
	n := booted(t)
	n.Write("in.json", `{"schema":1,"seed":1,"level":"quick","verdict":"healthy","gpus":[{"verdict":"healthy"}],"host":"../a b/n1","time":"2026-03-01T12:00:00Z"}`)
	n.Expect(0, "Wrote gpud-report-20260301-120000.html", "report", "in.json")
	n.Expect(0, "Wrote gpud-report-20260301-120000-2.html", "report", "in.json")

	n.Write("in.json", strings.Replace(n.Read("in.json"), "../a b/n1", "a/b;n1.example.net", 1))
	n.Write("out/mine.html", "mine")
	n.Expect(0, "Wrote out/gpud-report-abn1-20260301-120000.html", "report", "in.json", "-o", "out")
	n.Expect(2, `"out/mine.html" exists`, "report", "in.json", "--output=out/mine.html")
	simtest.Equal(t, "the earlier file", n.Read("out/mine.html"), "mine")
	simtest.Equal(t, "files left", strings.Join(files(t, n, "out/*"), " "), "out/gpud-report-abn1-20260301-120000.html out/mine.html")
}

func TestWrongUsageIsFoundBeforeAnyTest(t *testing.T) {
	n := booted(t)
	n.Write("taken.json", "")
	simtest.Check(t, os.Symlink("nowhere", n.Path("link.html")))
	for args, message := range map[string]string{
		"-o missing/page.html": `cannot write in "missing": no such file`,
		"-o missing/":          "cannot write in",
		"-o taken.json/page":   "not a directory",
		"-o taken.html":        `"taken.json" exists`,
		"-o link.html":         "exists",
		"-o page.json":         "a name for JSON",
		"-o - --json":          "Give only one",
		"--output=":            "--output is empty",
		"--duration 5":         "with its unit",
		"taken.json":           "Give one or the other",
		"a.json b.json":        "takes one file",
		"a.json --redcat":      `cannot use "--redcat"`,
		"a.json --gpu":         "cannot use --gpu",
	} {
		n.Expect(2, message, append([]string{"report", "--test"}, strings.Fields(args)...)...)
	}
	n.Expect(2, "too long", "report", "--test", "-o", strings.Repeat("x", 300))
	simtest.Equal(t, "driver calls", n.Read("calls"), "")
}

func TestResultsOutliveTheirDirectory(t *testing.T) {
	n := booted(t, "call nvmlInit* hang")
	n.Write("spare/keep", "")
	simtest.Check(t, os.Mkdir(n.Path("out"), 0o755))
	n.Env = append(n.Env, "TMPDIR="+n.Path("spare"))
	cmd := n.Command("report", "--test", "-o", "out")
	simtest.Check(t, cmd.Start())
	simtest.Eventually(t, "it has begun", func() bool { return len(n.Calls("nvmlInit")) > 0 })
	simtest.Check(t, os.Remove(n.Path("out")))
	simtest.Check(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	simtest.Equal(t, "exit", cmd.ProcessState.ExitCode(), 3)
	simtest.Equal(t, "files saved", len(files(t, n, "spare/gpud-report-*")), 2)
}
