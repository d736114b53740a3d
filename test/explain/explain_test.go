// Package explain_test runs "gpud explain" as a user does.
package explain_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestMain(m *testing.M) {
	simtest.Main(m)
}

const (
	head     = "NVRM: Xid (PCI:0000:4e:00): "
	lostLine = head + "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.\n"
)

func nodeWithLog(t *testing.T, log string) *simtest.Node {
	n := simtest.NewNode(t)
	n.Write("log", log)
	return n
}

// The manual's example is a log, and then what gpud prints for it.
func TestManualsExample(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join("..", "..", "docs", "health.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "$ cat kern.log\n")
	example, _, _ = strings.Cut(example, "```")
	log, want, _ := strings.Cut(example, "$ gpud explain kern.log\n")
	n := nodeWithLog(t, log)
	if r := n.Run("explain", "log"); r.Stdout != want || r.Exit != 1 {
		t.Errorf("exit %d:\n%s\nwant:\n%s", r.Exit, r.Stdout, want)
	}
	if calls := n.Calls(""); len(calls) > 0 {
		t.Errorf("explain called the driver: %v", calls)
	}
}

func TestJSONKeys(t *testing.T) {
	n := nodeWithLog(t, strings.Repeat(head+"31, pid=77, name=fit, Ch 01\n", 2)+lostLine)
	events := simtest.RunJSON[struct{ Events []map[string]any }](n, 1, "explain", "log").Events
	for i, want := range []map[string]any{
		{"kind": "xid", "xid": 31.0, "pci_prefix": "0000:4e:00", "pid": 77.0, "process": "fit", "count": 2.0},
		{"kind": "xid", "xid": 79.0, "pci_prefix": "0000:4e:00", "pid": nil, "process": nil, "count": 1.0},
	} {
		for key, value := range want {
			if got, ok := events[i][key]; !ok || got != value {
				t.Errorf("event %d: %s is %v, want %v", i, key, got, value)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	var archive bytes.Buffer
	w := gzip.NewWriter(&archive)
	_, _ = w.Write([]byte("hello\nworld\n"))
	_ = w.Close()
	for _, c := range []struct {
		log, flag string
		exit      int
		want      string
	}{
		{"usb 1-2: new device\n", "", 0, "healthy: no NVIDIA fault in 1 line"},
		{"", "", 3, "the log is empty"},
		{"", "--json", 3, `"events": []`},
		{head + "94, Contained\n", "", 0, "degraded"},
		{head + "94, Contained\n", "--strict", 1, "degraded"},
		{lostLine + "-- Reboot --\n", "", 0, "by a later reboot"},
		{lostLine + "-- Reboot --\n" + lostLine, "", 1, "First: replace"},
		{"Apr  1 07:08:08 n7 kernel: hello\nApr  1 07:08:09 n7 me[12]: " + lostLine, "", 0, "a program wrote"},
		{head, "", 3, "cut short"},
		{archive.String()[:archive.Len()-4], "", 3, "cannot be read past line 2"},
	} {
		r := nodeWithLog(t, c.log).Run(strings.Fields("explain log " + c.flag)...)
		if r.Exit != c.exit || !strings.Contains(r.Stdout, c.want) {
			t.Errorf("%q %s: exit %d, want %d and %q:\n%s%s", c.log, c.flag, r.Exit, c.exit, c.want, r.Stdout, r.Stderr)
		}
	}
}

func TestStandardInput(t *testing.T) {
	for _, args := range [][]string{{"explain"}, {"explain", "-"}, {"explain", "--json", "/dev/stdin"}} {
		cmd := simtest.NewNode(t).Command(args...)
		cmd.Stdin = strings.NewReader(lostLine)
		if out, _ := cmd.Output(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "fallen off the bus") {
			t.Errorf("%v: %v:\n%s", args, cmd.ProcessState, out)
		}
	}
}

func TestNumbers(t *testing.T) {
	n := simtest.NewNode(t)
	for args, want := range map[string]string{
		"79": "gpu_lost", "Xid 31": "xid_31", "xid_48": "xid_48", "20034": "sxid_20034", "sxid 12020": "sxid_12020", "500": "xid_500",
	} {
		x := simtest.RunJSON[api.XidExplanation](n, 0, strings.Fields("explain "+args)...)
		if x.Code != want || x.Known != (args != "500") {
			t.Errorf("explain %s: %+v", args, x)
		}
	}
	if r := n.Run("explain", "79"); r.Exit != 0 || !strings.Contains(r.Stdout, "reboot: Drain the node") {
		t.Errorf("exit %d:\n%s", r.Exit, r.Stdout)
	}
	n.Write("79", head+"31, x\n")
	if e := simtest.RunJSON[api.Explanation](n, 0, "explain", "./79"); len(e.Events) != 1 {
		t.Errorf("./79 was not read as a file: %+v", e)
	}
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	n := nodeWithLog(t, "Apr  1 07:08:09 n\a7 kernel: "+head+"31, pid=77, name=\x1b]0;x\a\x1b[2J\u009b\u202e\x7f, Ch 01\n")
	for _, flag := range []string{"--strict", "--json"} {
		out := n.Run("explain", flag, "log").Stdout
		if strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) || !strings.Contains(out, "[2J") {
			t.Errorf("%s: %q", flag, out)
		}
	}
	if e := simtest.RunJSON[api.Explanation](n, 0, "explain", "log"); !strings.HasSuffix(e.Events[0].Process.Value, "\u009b\u202e\x7f") {
		t.Errorf("JSON changed the name: %q", e.Events[0].Process.Value)
	}
}

func TestWrongUsage(t *testing.T) {
	n := nodeWithLog(t, "\xfd7zXZ\x00\x00\x04")
	for args, want := range map[string]string{
		"absent": "no such file", ".": "is a directory", "log": "Unpack or convert it", "log log": "one file", "log --fast": `"--fast"`, "0": "Xid's number",
	} {
		if r := n.Run(strings.Fields("explain " + args)...); r.Exit != 2 || !strings.Contains(r.Stderr, want) || r.Stdout != "" {
			t.Errorf("explain %s: exit %d, want 2 and %q:\n%s%s", args, r.Exit, want, r.Stdout, r.Stderr)
		}
	}
}
