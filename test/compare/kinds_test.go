package compare_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
)

func TestTheFilesOfReportAreCompared(t *testing.T) {
	n, fleet := simtest.NewNode(t), newFleet(t, 3, 2)
	save := func(name string, selftest *api.Report, o api.Outcome) {
		text, err := json.MarshalIndent(report.Data{Schema: 1, Kind: "report", Outcome: o, Selftest: selftest, Redacted: true}, "", "  ")
		simtest.Check(t, err)
		n.Write(name, strings.ReplaceAll(string(text), "node0", "[redacted]"))
	}
	fleet[1].Host, fleet[2].Host = fleet[0].Host, fleet[0].Host
	save("a", &fleet[0], api.Outcome{Verdict: api.Healthy})
	save("b", &fleet[1], api.Outcome{Verdict: api.Healthy})
	save("burnt", &fleet[2], api.Outcome{Verdict: api.Unhealthy, Reason: api.ReasonWrongResult, Detail: "gpu 1: burn: SM 3"})
	save("untested", nil, api.Outcome{Verdict: api.Healthy})
	n.Write("cut", n.Read("a")[:900])

	simtest.Equal(t, "GPUs", simtest.RunJSON[compare.Result](n, 0, "compare", "a", "b").GPUCount, 4)
	n.Expect(1, "gpu 1: burn: SM 3", "compare", "a", "b", "burnt")
	n.Expect(3, "no self-test", "compare", "a", "untested")
	n.Expect(3, "cut short", "compare", "b", "cut")
}

func indented(t *testing.T, value any) string {
	text, err := json.MarshalIndent(value, "", "  ")
	simtest.Check(t, err)
	return string(text) + "\n"
}

func TestEveryKindInOneStream(t *testing.T) {
	t.Parallel()
	fleet := noisyFleet(t, 5, 1)
	scaleWrites(&fleet[1].selftest.GPUs[2], 0.7)
	whole := func(m machine) string {
		return indented(t, report.Data{Schema: 1, Kind: "report", Host: m.burn.Host, Outcome: m.burn.Outcome, Status: &m.status, Selftest: &m.selftest, Burn: &m.burn})
	}
	oldStatus := fleet[4].status
	oldStatus.Schema, oldStatus.Host, oldStatus.Version, oldStatus.Time = 0, "", "", time.Time{}
	texts := []string{
		whole(fleet[0]), whole(fleet[1]), indented(t, fleet[2].burn) + indented(t, fleet[2].status), jsonLines(fleet[3:4]), indented(t, oldStatus),
	}
	var withLabels []string
	for i, text := range texts {
		withLabels = append(withLabels, labelled(fmt.Sprintf("%2d: ", i), text))
	}
	spreads := map[string]bool{}
	for name, text := range map[string]string{
		"joined": strings.Join(texts, ""), "labelled": interleave(rand.New(rand.NewPCG(1, 0)), withLabels, 30),
		"compact": compact(texts[0]) + compact(texts[1]) + "\n" + strings.Join(texts[2:], ""),
	} {
		r := compareStream(t, 0, text)
		if r.NodeCount != 5 || r.GPUCount != 20 || r.State.NodeCount != 5 || named(r.SlowOutliers) != "node01/2" || len(r.Suspects) != 1 || r.Temperatures[0].GPUCount != 16 {
			t.Errorf("%s: %+v", name, r)
		}
		spreads[fmt.Sprint(r.Speeds, r.Temperatures)] = true
		if name == "joined" {
			simtest.Equal(t, "source", r.SlowOutliers[0].Source, fmt.Sprint("standard input:", strings.Count(texts[0], "\n")+1))
		}
	}
	simtest.Equal(t, "different results among the layouts", len(spreads), 1)
	cut := texts[0][:strings.Index(texts[0], `"parts": [`)+40]
	if r := compareStream(t, 3, cut+"\n"+texts[1]); r.NodeCount != 1 || len(r.Unreadable) != 1 {
		t.Errorf("one that is cut short, then another: %+v", r)
	}
	n := simtest.NewNode(t, "gpus 1")
	n.Write("bench", n.Expect(0, "", "bench", "--only", "kldiv", "--json"))
	n.Write("list", n.Expect(0, "", "list", "--json"))
	simtest.Equal(t, "unreadable", len(simtest.RunJSON[compare.Result](n, 3, "compare", "bench", "list").Unreadable), 2)
}

func TestTheFleetsState(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 4", "node driver=570.1", "gpu 0 mig=empty")
	n.Printk(simtest.Xid(1, 48))
	sick := simtest.RunJSON[api.Health](n, 1, "status")
	fleet := noisyFleet(t, 6, 1)
	sickAt := func(node, daysAgo, recurrences int) api.Health {
		h := sick
		h.Host, h.Watched, h.Time = fleet[node].status.Host, true, fleet[node].status.Time.AddDate(0, 0, -daysAgo)
		h.GPUs = slices.Clone(h.GPUs)
		for i := range h.GPUs {
			h.GPUs[i].UUID = fleet[node].status.GPUs[i].UUID
		}
		f := h.GPUs[1].Findings[0]
		f.FirstSeen, f.Recurrences = api.Some(h.Time), recurrences
		h.GPUs[1].Findings = []api.Finding{f}
		return h
	}
	text := ""
	// Node 2 is sick now, 3 for the third time, 4 was twice and is well, and 5 was once.
	for _, h := range []api.Health{
		fleet[0].status, fleet[1].status, sickAt(2, 0, 0), sickAt(2, 0, 0), sickAt(3, 0, 2), sickAt(4, 9, 0), fleet[4].status, sickAt(4, 3, 0), sickAt(5, 1, 0), fleet[5].status,
	} {
		text += indented(t, h)
	}
	n.Write("statuses", text)
	r := simtest.RunJSON[compare.Result](n, 1, "compare", "statuses")
	s := r.State
	simtest.Equal(t, "counts", fmt.Sprint(s.NodeCount, s.Verdicts, s.GPUVerdicts, s.Actions, s.Findings, s.Drivers),
		"6 map[healthy:4 unhealthy:2] map[healthy:22 unhealthy:2] map[reset-gpu:2] map[xid_48:2] map[570.1:2 580.95.05:4]")
	simtest.Equal(t, "failures", named(r.Failures), "node02/1 node03/1")
	var offenders []string
	for _, o := range s.RepeatOffenders {
		offenders = append(offenders, fmt.Sprint(o.Host, "/", o.GPU.Index, " ", o.Code, " ", o.Times))
	}
	simtest.Equal(t, "repeat offenders", fmt.Sprint(offenders), "[node03/1 xid_48 3 node04/1 xid_48 2]")
	simtest.Holds(t, n.Expect(1, "", "compare", "statuses"), "healthy: 4, unhealthy: 2", "reset-gpu: 2", "3 times    node03, gpu 1")
}

func TestAHostlistIsSafeInAShell(t *testing.T) {
	t.Parallel()
	unsafe := []string{"$(touch x)", "a b", "n[1-9]", "a,b", "-x", "ALL", "a\nb", "nöde", "*", "a;b", "[redacted]", "", "\x1b[2J"}
	fleet := newFleet(t, len(unsafe)+4, 1)
	for i := range fleet {
		fleet[i].Outcome = api.Outcome{Verdict: api.Degraded, Reason: api.ReasonSlow}
	}
	for i, host := range unsafe {
		fleet[4+i].Host = host
	}
	fleet[1].Host, fleet[1].Outcome = "gpu-7.rack_2", api.Outcome{Verdict: api.Unhealthy, Reason: api.ReasonGPULost}
	fleet[2].Outcome = api.Outcome{Verdict: api.Unknown, Reason: api.ReasonBusy}
	fleet[3].Outcome = api.Outcome{Verdict: api.Healthy}
	n := simtest.NewNode(t)
	n.Write("fleet", printed(fleet...))
	n.Write("sound", printed(fleet[3]))
	r := n.Run("compare", "--hostlist", "fleet")
	if r.Exit != 1 || r.Stdout != "gpu-7.rack_2,node00\n" || strings.Contains(r.Stderr, "\x1b") {
		t.Errorf("%+v", r)
	}
	simtest.Holds(t, r.Stderr, "$(touch x)", "node02")
	simtest.Equal(t, "with no suspect", n.Expect(0, "", "compare", "--hostlist", "sound"), "")
	n.Expect(2, "only one", "compare", "--hostlist", "--json", "sound")
}
