package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/report/redact"
	"github.com/gpud/gpud/internal/report/webpage"
	"github.com/gpud/gpud/internal/simtest"
)

func xidBy(gpu int, name string) string {
	return strings.Replace(simtest.Xid(gpu, 48), "trainer", name, 1)
}

// The messages here are the daemon's and the tests' own, so a change in their wording shows.
func TestRedactLeavesNoName(t *testing.T) {
	n := booted(t, "gpus 3", "gpu 2 faulty_sms=1")
	n.Write("host/proc/77/comm", "Qz\n")
	n.Write("host/proc/78/comm", "Jq (pid 1), Wx\n")
	n.Printk(xidBy(0, "Zk, Vq"), xidBy(0, "Ж"), xidBy(2, `Xq\x0aKz`), xidBy(2, "memory"),
		"NVRM: API mismatch: the client 'Qj' (pid 9) has the version 550.1, but this kernel module has the version 580.95.05.")
	n.Serve()
	sleep := simtest.Program(t, "sleep")
	simtest.Check(t, os.Symlink(sleep, n.Path("Wq) Zj")))
	n.Start(simtest.Binary(), "run", "--gpu", "1", "--", n.Path("Wq) Zj"), "600")
	simtest.Eventually(t, "the job has its lease", func() bool { return strings.Contains(n.Run("status").Stdout, "Zj") })
	n.Expect(1, "", "selftest", "--gpu", "2", "--only", "reduce")
	n.Expect(0, "", "ack", "--code", "wrong_result", "--note", "ask Yq")
	n.SetScenario("gpus 3", "gpu * processes=77:1M,78:1M")
	n.Write("whole.json", n.Expect(1, "", "report", "--test", "--gpu", "0,1", "--json", "-o", "whole.html"))

	host, _ := os.Hostname()
	me, err := user.Current()
	simtest.Check(t, err)
	names := []string{"Qz", "Jq", "Wx", "Zk", "Vq", "Ж", "Qj", "Wq", "Zj", "165000000000", `"` + host + `"`, ">" + host + "<", "user " + me.Username, `"` + me.Username + `"`}
	ofThirdGPU := []string{"Xq", "Kz", "name=memory", "Yq", "by " + me.Username, "of " + me.Username}
	plain := n.Read("whole.json") + n.Read("whole.html") + pageOf(n, 1)
	for _, name := range append(names, ofThirdGPU...) {
		simtest.Equal(t, name+" is there without --redact", strings.Contains(plain, name), true)
	}

	for _, args := range [][]string{{}, {"whole.json"}} {
		out := n.Run(append(append([]string{"report"}, args...), "--redact", "--json")...)
		name := strings.TrimSpace(out.Stderr[strings.LastIndex(out.Stderr, " "):])
		page := n.Read(name)
		lacks(t, out.Stdout+out.Stderr+page+words(page), append(names, ofThirdGPU...)...)
		lacks(t, name, "-"+host+"-")
		simtest.Holds(t, words(page), "have been removed", "pid=4101, name=[redacted], Ch 00000008", "GPU-a00051a0", "0000:1b:00.0", "memory had an uncorrectable ECC error")
	}
}

func TestRedactFindsNamesInAnyText(t *testing.T) {
	d := &report.Data{
		Host:   "n1.lab.example.net",
		Events: []api.Event{{Card: api.Card{Serial: "1320921"}, Process: api.Some("py")}},
		Notes:  []string{"N1 ran py on n1.lab.example.net, not numpy on n12 or n2.lab.example.net; SN1320921; /home/al/x; al; gpu 1"},
	}
	redact.Report(d, "gpu", "1", "")
	simtest.Equal(t, "note", strings.ReplaceAll(d.Notes[0], redact.Mark, "#"), "# ran # on #, not numpy on n12 or n2.#; SN#; /home/#/x; #; gpu 1")
}

func TestRedactRemovesAnEventsOwner(t *testing.T) {
	owner := api.Owner{User: "Qu", SlurmJob: "7", Container: "Qc", Pod: "Qp", Namespace: "Qn"}
	d := &report.Data{Events: []api.Event{{Kind: api.EventXid, Owner: owner}}}
	page := func() string {
		var text strings.Builder
		simtest.Check(t, webpage.Write(&text, d))
		return words(text.String())
	}
	simtest.Holds(t, page(), "user Qu, job 7, pod Qn/Qp, container Qc")
	redact.Report(d)
	simtest.Holds(t, strings.ReplaceAll(page(), redact.Mark, "#"), "user #, job #, pod #/#, container #")
}

func TestNoPartOfAProcessNameSurvives(t *testing.T) {
	parts := rapid.SampledFrom([]string{"Q", "Q", ", ", ",", " ", "'", ")", " (pid 1)", "\n", "name=", "user "})
	rapid.Check(t, func(t *rapid.T) {
		name := fmt.Sprintf("%.15s", strings.Join(rapid.SliceOfN(parts, 1, 8).Draw(t, "name"), ""))
		busy := api.Outcome{Verdict: api.Unknown, Reason: api.ReasonBusy, Detail: "not tested: in use by " + name + " (pid 7), and leased to " + name + " (pid 8, user Q). Wait."}
		test := api.Report{
			Schema: 1, Level: api.Quick, Outcome: api.Outcome{Verdict: api.Unknown}, GPUs: []api.GPUReport{{Outcome: busy}},
			Notes: []string{
				xidBy(0, name), "the client '" + name + "' (pid 9) has the version 1",
				"gpu 0 is kept for the earlier request of " + name + " (user Q), but no process uses it",
			},
		}
		// An older release has the names in its messages alone.
		if rapid.Bool().Draw(t, "has fields") {
			test.Leases = []api.Lease{{User: "Q", Command: name}}
			test.GPUs[0].Processes = []api.Process{{Name: name}}
		}
		saved, _ := json.Marshal(test)
		d, err := report.Read(bytes.NewReader(saved))
		if err != nil {
			t.Fatal(err)
		}
		redact.Report(d)
		if redacted, _ := json.Marshal(d); bytes.Contains(redacted, []byte("Q")) {
			t.Fatalf("%s", redacted)
		}
	})
}

func TestRedactFindsNamesInAnOlderReleasesEvents(t *testing.T) {
	d, err := report.Read(strings.NewReader(`{"schema": 1, "kind": "report", "verdict": "healthy", "status": {"verdict": "healthy"}, "events": [
		{"kind": "selftest", "message": "healthy: quick test by root, seed 1"},
		{"kind": "finding_cleared", "message": "it is slow: cleared by ack of al: ask Yq"}]}`))
	simtest.Check(t, err)
	redact.Report(d)
	simtest.Equal(t, "a test", d.Events[0].Message, "healthy: quick test by [redacted], seed 1")
	simtest.Equal(t, "an acknowledgement", d.Events[1].Message, "it is slow: cleared by ack of [redacted]: [redacted]")
}
