package compare_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

func TestReportsFromTheSimulator(t *testing.T) {
	n := simtest.NewNode(t)
	args := []string{"compare"}
	for i, scenario := range []string{"", "", "gpu * memory_percent=70", "gpu 1 faulty_sms=1 faulty_kernel=kldiv", "node driver=570.1"} {
		n.SetScenario("gpus 2", "gpu * memory=32M", scenario)
		exit := 0
		if strings.Contains(scenario, "faulty") {
			exit = 1
		}
		report := simtest.RunJSON[api.Report](n, exit, "selftest", "--only", "kldiv,model,memory", "--seed", "1")
		number(&report, i)
		n.Write(report.Host, printed(report))
		args = append(args, report.Host)
		simtest.Check(t, os.RemoveAll(n.Path("state"))) // the next is another node
	}
	n.Write("drill", n.Run("selftest", "--only", "kldiv", "--inject", "kldiv", "--json").Stdout)
	calls := len(n.Calls(""))
	r := simtest.RunJSON[compare.Result](n, 1, append(args, "drill")...)
	if named(r.Failures) != "node03/1" || strings.Count(named(r.SlowOutliers), "node02") != 4 || len(r.SlowOutliers) != 4 ||
		len(r.DifferentBits) != 0 || len(r.Injected) != 1 || len(r.Differences) != 1 || r.Differences[0].Value != "570.1" || r.GPUCount != 10 {
		t.Errorf("%+v", r)
	}
	if r := n.Run("compare", "node00", "drill"); r.Exit != 0 || !strings.Contains(r.Stdout, "1 rehearsal") {
		t.Errorf("a rehearsal beside a sound node: %+v", r)
	}
	if r := n.Run("compare", "drill"); r.Exit != 3 {
		t.Errorf("a rehearsal alone: %+v", r)
	}
	if len(n.Calls("")) != calls {
		t.Error("compare called the driver")
	}
}

func TestWhatStandsOut(t *testing.T) {
	const odd = "0123456789abcdef"
	for name, c := range map[string]struct {
		change                          func(f []api.Report)
		exit                            int
		failures, bits, slow, different string
		note                            string
	}{
		"nothing":         {change: func([]api.Report) {}},
		"1% with no MAD":  {change: func(f []api.Report) { scaleWrites(&f[1].GPUs[0], 0.99) }},
		"12% with no MAD": {change: func(f []api.Report) { scaleWrites(&f[1].GPUs[0], 0.88) }, exit: 1, slow: "node01/0"},
		"a fast GPU":      {change: func(f []api.Report) { scaleWrites(&f[1].GPUs[0], 2) }},
		"a wide spread": {change: func(f []api.Report) {
			for i := range f {
				scaleWrites(&f[i].GPUs[0], 1-0.05*float64(i))
				scaleWrites(&f[i].GPUs[1], 1+0.05*float64(i))
			}
		}},
		"a shared GPU": {change: func(f []api.Report) {
			scaleWrites(&f[1].GPUs[0], 0.5)
			f[1].GPUs[0].SpeedsJudged = false
		}, note: "speeds of 1 GPU were not"},
		"another model": {change: func(f []api.Report) {
			f[1].GPUs = f[1].GPUs[:1]
			g := &f[1].GPUs[0]
			scaleWrites(g, 0.5)
			g.Name, g.VBIOS, check(g, "model").Digest = api.Some("Other"), api.Some("1"), odd
		}, note: "takes 4 comparable GPUs"},
		"unlike links": {change: func(f []api.Report) {
			for i, key := range []string{suite.LinkRate, suite.FarMemory, "like"} {
				m := check(&f[i].GPUs[0], "pcie").Measurements
				m[key], m[suite.ToGPURate] = 32e9, 20e9
			}
		}, exit: 1, slow: "node02/0", note: "takes 4 comparable GPUs"},
		"a node's bits": {change: func(f []api.Report) {
			check(&f[2].GPUs[0], "model").Digest, check(&f[2].GPUs[1], "model").Digest = odd, odd
		}, exit: 1, bits: "node02/0 node02/1"},
		"another seed": {change: func(f []api.Report) {
			f[2].Seed, check(&f[2].GPUs[0], "model").Digest, check(&f[2].GPUs[1], "model").Digest = 2, odd, odd
		}, note: "2 different seeds"},
		"another version": {change: func(f []api.Report) {
			f[2].Version, check(&f[2].GPUs[0], "model").Digest, check(&f[2].GPUs[1], "model").Digest = "v9", odd, odd
		}, note: "2 versions of gpud"},
		"fewer GPUs": {change: func(f []api.Report) { f[3].GPUs = f[3].GPUs[:1] }, exit: 1, different: "gpu_count 1 [node03]"},
		"a GPU that has gone since an earlier test": {change: func(f []api.Report) {
			number(&f[1], 0)
			f[1].Time, f[1].GPUs = f[1].Time.Add(time.Hour), f[1].GPUs[:1]
		}, exit: 1, different: "gpu_count 1 [node00]"},
		"a VBIOS": {change: func(f []api.Report) { f[3].GPUs[1].VBIOS = api.Some("97") }, different: "vbios 97 [node03]"},
		"no driver": {change: func(f []api.Report) {
			f[4].GPUs, f[4].Outcome = nil, api.Outcome{Verdict: api.Unknown, Reason: api.ReasonNoDriver}
		}, exit: 3, failures: "node04"},
		"a failure, then a pass": {change: func(f []api.Report) {
			number(&f[1], 0)
			f[1].Time = f[1].Time.Add(-time.Hour)
			suite.Flag(check(&f[1].GPUs[1], "sm"), api.ReasonWrongResult, "SM 3")
			scaleWrites(&f[1].GPUs[0], 0.5)
			health.JudgeRun(&f[1], time.Now())
		}, exit: 1, failures: "node00/1", note: "a newer one"},
	} {
		t.Run(name, func(t *testing.T) {
			fleet := newFleet(t, 6, 2)
			c.change(fleet)
			r := compareStream(t, c.exit, printed(fleet...), "--strict")
			var different string
			for _, d := range r.Differences {
				different += fmt.Sprint(d.Field, " ", d.Value, " ", d.Hosts)
			}
			if named(r.Failures) != c.failures || named(r.DifferentBits) != c.bits || named(r.SlowOutliers) != c.slow ||
				different != c.different || !hasNote(r, c.note) || c.note == "" && len(r.Notes) > 0 {
				t.Errorf("%+v", r)
			}
		})
	}
}

func TestMIGInstancesVoteOnceACard(t *testing.T) {
	fleet := newFleet(t, 3, 7)
	for i := range fleet[0].GPUs {
		g := &fleet[0].GPUs[i]
		g.Index, g.ParentUUID, g.SpeedsJudged, check(g, "model").Digest = 0, "GPU-card", false, "odd"
	}
	fleet[1].GPUs, fleet[2].GPUs = fleet[1].GPUs[:1], fleet[2].GPUs[:1]
	if r := compareStream(t, 1, printed(fleet...)); strings.Count(named(r.DifferentBits), "node00") != 7 || r.GPUCount != 3 || len(r.Differences) > 0 {
		t.Errorf("%+v", r)
	}
	if r := compareStream(t, 3, printed(fleet[:2]...)); r.Reason != api.ReasonGPUsDisagree {
		t.Errorf("one card against one: %+v", r)
	}
}

func TestManualsExample(t *testing.T) {
	fleet := newFleet(t, 32, 8)
	for i := range 32 * 8 {
		scaleWrites(&fleet[i/8].GPUs[i%8], 1-0.001*float64(i%17+i%23))
	}
	scaleWrites(&fleet[4].GPUs[2], 0.88)
	for i := range fleet[9].GPUs {
		fleet[9].GPUs[i].DriverVersion = api.Some("570.86.15")
	}
	fleet[17].GPUs = fleet[17].GPUs[:7]
	n := simtest.NewNode(t)
	n.Write("fleet.json", printed(fleet...))
	manual, err := os.ReadFile("../../docs/reports.md")
	if r := n.Run("compare", "fleet.json"); err != nil || r.Exit != 0 || !strings.Contains(string(manual), "$ gpud compare fleet.json\n"+r.Stdout+"```") {
		t.Errorf("exit %d (%v), and the manual should show:\n%s", r.Exit, err, r.Stdout)
	}
}

func TestTextStaysText(t *testing.T) {
	const hostile = "\x1b[2J\u009b"
	fleet := newFleet(t, 25, 1)
	for i := range fleet {
		r, g := &fleet[i], &fleet[i].GPUs[0]
		r.Host, r.Version, g.Name, g.Verdict, g.Detail = r.Host+hostile, hostile, api.Some(hostile), hostile, hostile
	}
	n := simtest.NewNode(t)
	n.Write("fleet", printed(fleet...)+hostile)
	for flag, want := range map[string]string{"--json": "node24", "--verbose": "node24", "--strict": "and 5 more"} {
		if r := n.Run("compare", "fleet", hostile, flag); r.Exit != 3 || strings.ContainsAny(r.Stdout, "\x1b\u009b") || !strings.Contains(r.Stdout, want) {
			t.Errorf("%s: exit %d: %q", flag, r.Exit, r.Stdout)
		}
	}
}
