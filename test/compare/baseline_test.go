package compare_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

// smallCards are quick to test.
const smallCards = "gpu * sms=2 memory=16M arch=80 nvlinks=1,1"

func baselineOf(r api.Report, gpu int) string {
	return suite.CheckNamed(r.GPUs[gpu], suite.BaselineCheck).Detail
}

func TestAShortfallStandsUntilItIsMeasuredAgain(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", smallCards)
	test := func(exit int, args ...string) api.Report {
		t.Helper()
		return simtest.RunJSON[api.Report](n, exit, append([]string{"selftest", "--strict"}, args...)...)
	}
	findings := func() string { return simtest.Findings(simtest.RunJSON[api.Health](n, 0, "status")) }
	n.Write("good", printed(test(0, "--only", "sm,memory,pcie")))

	n.SetScenario("gpus 1", smallCards, "gpu 0 memory_percent=80 sms=1 nvlinks=1 link_generation=3 slot_generation=3")
	slow := test(1, "--only", "sm,memory,pcie", "--baseline", "good")
	simtest.Equal(t, "reason", slow.Reason, api.ReasonBelowBaseline)
	simtest.Holds(t, baselineOf(slow, 0), "SMs: 1, against the baseline's 2", "active NVLinks: 1, against the baseline's 2",
		"PCIe link: 15.8 GB/s (Gen3 x16 at the card), against the baseline's 63.0 GB/s", "memory write: 102 GB/s, 84% of the baseline's 122 GB/s")
	simtest.Equal(t, "status", findings(), "0:below_baseline")

	n.SetScenario("gpus 1", smallCards)
	test(1, "--only", "memory")
	quick := test(1, "--only", "sm", "--level", "quick", "--baseline", "good")
	simtest.Holds(t, fmt.Sprint(quick.GPUs[0].NotCovered), "speeds against the baseline, since this run measured none")
	simtest.Equal(t, "status after runs that did not compare the speeds", findings(), "0:below_baseline")

	n.Configure(fmt.Sprintf("baseline = %q", n.Path("good")))
	test(0, "--only", "sm,memory,pcie")
	simtest.Equal(t, "status", findings(), "")
}

func TestANodesCountsAreJudgedWhereAllAreInView(t *testing.T) {
	t.Parallel()
	good := simtest.Booted(t, "gpus 2", smallCards)
	n := simtest.Booted(t, "gpus 1", smallCards)
	for i := range 3 {
		a := simtest.Adapter{Name: fmt.Sprint("mlx5_", i), PCI: fmt.Sprintf("0000:4%d:00.0", i), Model: fmt.Sprint("board", i)}
		good.PlugAdapter(a)
		a.Uncabled = i == 1
		a.Gigabits = 400 - 100*i
		n.PlugAdapter(a)
	}
	args := []string{"selftest", "--only", "kldiv", "--level", "quick", "--strict"}
	n.Write("good", good.Expect(0, "", append(args, "--json")...))
	args = append(args, "--baseline", "good")

	const port = "port mlx5_2/1: 200 Gb/s, against the baseline's 400 Gb/s"
	inJob := simtest.RunJSON[api.Report](n.With("SLURM_JOB_ID=7"), 1, args...)
	simtest.Equal(t, "in a job", inJob.Detail, port)
	simtest.Holds(t, fmt.Sprint(inJob.Notes), "not compared: the GPU count, the count of network ports")
	chosen := simtest.RunJSON[api.Report](n, 1, append(args, "--gpu", "0")...)
	simtest.Equal(t, "with --gpu", chosen.Detail, "active network ports: 2, against the baseline's 3; "+port)
	n.Expect(1, "GPUs: 1 of Simulated GPU, against the baseline's 2", args...)
	simtest.Equal(t, "status", simtest.Findings(simtest.RunJSON[api.Health](n, 0, "status")), "node:below_baseline")
	n.Expect(0, "", "ack", "--code", "below_baseline")
	n.Expect(0, "healthy", "status", "--strict")
}

func TestTheDaemonGoesByTheSetting(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 sms=1 memory=16M arch=60")
	good := newFleet(t, 1, 1)[0]
	good.GPUs[0].Name = api.Some("Other")
	n.Write("good", printed(good))
	n.Configure(fmt.Sprintf("baseline = %q", n.Path("good")), `selftest_idle = "0s"`)
	n.Serve("--selftest-interval", "1s")
	h := n.AwaitHealth("a test without the baseline", func(h api.Health) bool { return h.GPUs[0].SelftestAgeSeconds.Valid })
	simtest.Equal(t, "verdict", h.Verdict, api.Healthy)
	n.AwaitHealth("the gap", func(h api.Health) bool { return strings.Contains(fmt.Sprint(h.NotWatched), `it is of "Other"`) })

	n.Write("good", printed(newFleet(t, 1, 2)...))
	h = n.AwaitFindings(api.Degraded, "node:below_baseline 0:below_baseline")
	simtest.Holds(t, fmt.Sprint(h.Findings[0].Evidence, h.GPUs[0].Findings[0].Evidence), "GPUs: 1 of", "SMs: 1, against the baseline's 4")

	good = newFleet(t, 1, 1)[0]
	check(&good.GPUs[0], "sm").Measurements[suite.SMCount] = 1
	n.Write("good", printed(good))
	n.AwaitFindings(api.Healthy, "")
	n.StopDaemon(syscall.SIGTERM)
}

func TestBaselinesThatAreRefused(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", smallCards)
	save := func(name string, change func(r *api.Report)) {
		r := newFleet(t, 1, 1)[0]
		change(&r)
		n.Write(name, printed(r))
	}
	save("good", func(*api.Report) {})
	save("other", func(r *api.Report) { r.GPUs[0].Name = api.Some("NVIDIA A100") })
	save("injected", func(r *api.Report) { r.Injected = true })
	save("slow", func(r *api.Report) { r.Outcome = api.Outcome{Verdict: api.Degraded, Reason: api.ReasonSlow} })
	save("mig", func(r *api.Report) { r.GPUs[0].ParentUUID = "GPU-card" })
	n.Write("status", n.Run("status", "--json").Stdout)
	n.Write("fleet", printed(newFleet(t, 2, 1)...))
	n.Write("cut", n.Read("good")[:900])
	n.Write("empty", "")
	calls := len(n.Calls("cuLaunch"))
	for path, why := range map[string]string{
		"other": `it is of "NVIDIA A100", and the GPUs are "Simulated GPU"`, "injected": "rehearsal", "slow": "verdict is degraded (slow)", "mig": "whole card",
		"status": "only a status", "fleet": "2 nodes", "cut": "cut short", "empty": "no report", "absent": "no such file", ".": "directory",
	} {
		simtest.Holds(t, n.Run("selftest", "--baseline", path).Stderr, fmt.Sprintf("cannot use the baseline %q", path), why)
	}
	for _, args := range [][]string{{"selftest"}, {"report", "--test"}, {"report", "good"}, {"compare", "good"}} {
		n.Expect(2, `"NVIDIA A100"`, append(args, "--baseline", "other")...)
	}
	n.Expect(2, "--test", "report", "--baseline", "good")
	n.Expect(2, "no test", "report", "status", "--baseline", "good")
	n.Expect(2, "empty", "selftest", "--baseline", "")
	n.Configure(`baseline = "good"`)
	n.Expect(2, "full path", "selftest")
	n.Configure(fmt.Sprintf("baseline = %q", n.Path("empty")))
	n.Expect(2, "--baseline off", "selftest")
	simtest.Equal(t, "launches", len(n.Calls("cuLaunch")), calls)

	n.Expect(0, "healthy", "selftest", "--only", "kldiv", "--baseline", "off")
	n.Expect(0, "no baseline was applied", "burn", "--duration", "10ms")
}

func TestAUserWhoMayNotReadTheBaselineGoesWithout(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	n.Write("good", printed(newFleet(t, 1, 1)...))
	n.Configure(fmt.Sprintf("baseline = %q", n.Path("good")))
	n.Write("theirs", "gpus 1\n")
	user := n.AnotherUser()
	simtest.Check(t, os.Chmod(n.Path("good"), 0o600))
	simtest.Holds(t, user("selftest", "--only", "kldiv"), "no baseline was applied", "permission denied", "healthy: 1 GPU")
}

func TestBaselinesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	fleet := newFleet(t, 2, 2)
	scaleWrites(&fleet[1].GPUs[1], 0.85)
	n.Write("slow", printed(fleet[1]))
	good := printed(fleet[0])
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(good))
	_ = zipper.Close()
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(good, "\n", "\r\n"))))
	whole, _ := json.Marshal(report.Data{Schema: 1, Kind: "report", Outcome: fleet[0].Outcome, Selftest: &fleet[0], Redacted: true})
	var byKey map[string]any
	simtest.Check(t, json.Unmarshal(whole, &byKey))
	sorted, _ := json.MarshalIndent(byKey, "", "    ")
	for name, text := range map[string]string{
		"gzip": zipped.String(), "PowerShell": string(wide), "srun": labelled("0: ", good), "a report": string(whole), "sorted keys": string(sorted),
		"with messages": "$ gpud selftest --json\n" + good + "$ exit\n",
	} {
		n.Write("good", text)
		simtest.Equal(t, name, named(simtest.RunJSON[compare.Result](n, 1, "compare", "--strict", "--baseline", "good", "slow").BelowBaseline), "node01/1")
	}
	saved := simtest.RunJSON[report.Data](n, 1, "report", "slow", "--baseline", "good", "--strict", "-o", "page.html")
	simtest.Holds(t, saved.Detail+n.Read("page.html"), "gpu 1: baseline: memory write: 103 GB/s, 85% of the baseline's 122 GB/s", "85% of the baseline&#39;s")
}

func TestWhatIsHeldToABaseline(t *testing.T) {
	t.Parallel()
	tensor := func(r *api.Report, factor float64) {
		check(&r.GPUs[0], "tensor").Measurements[suite.TensorRate] *= factor
	}
	pcie := func(r *api.Report, gpu int) map[string]float64 { return check(&r.GPUs[gpu], "pcie").Measurements }
	narrow := func(r *api.Report, gpu int) {
		m := pcie(r, gpu)
		m[suite.LinkWidth], m[suite.LinkRate], m[suite.ToGPURate], m[suite.ToHostRate] = 4, 16e9, 13e9, 13e9
	}
	for name, c := range map[string]struct {
		change func(good, r *api.Report)
		// short is in the first GPU's check if it warns, and gap among what it does not cover.
		short, gap string
	}{
		"91%": {change: func(_, r *api.Report) { tensor(r, 0.91) }},
		"89%": {change: func(_, r *api.Report) { tensor(r, 0.89) }, short: "tensor rate: 14.4 TFLOP/s, 89% of the baseline's 16.2 TFLOP/s"},
		"another version": {change: func(_, r *api.Report) {
			r.Version = "v9"
			tensor(r, 0.5)
		}, short: "50%"},
		"another revision": {change: func(_, r *api.Report) {
			r.SpeedRevisions = suite.RevisionsOf(r.GPUs)
			tensor(r, 0.5)
		}, gap: "tensor rate, copy to host against the baseline, since the gpud that saved it measured that differently"},
		"a slow card in the baseline": {change: func(good, r *api.Report) {
			tensor(good, 0.86)
			tensor(r, 0.86)
		}},
		"a noisy copy to the host": {change: func(_, r *api.Report) { pcie(r, 0)[suite.ToHostRate] *= 0.75 }},
		"a slow copy to the host":  {change: func(_, r *api.Report) { pcie(r, 0)[suite.ToHostRate] *= 0.6 }, short: "copy to host"},
		"a noisy copy to the GPU":  {change: func(_, r *api.Report) { pcie(r, 0)[suite.ToGPURate] *= 0.81 }},
		"a slow copy to the GPU":   {change: func(_, r *api.Report) { pcie(r, 0)[suite.ToGPURate] *= 0.7 }, short: "copy to GPU"},
		"far memory": {change: func(_, r *api.Report) {
			pcie(r, 0)[suite.FarMemory] = 1
			pcie(r, 0)[suite.ToGPURate] /= 2
		}, gap: "host memory"},
		"the same narrow slot": {change: func(good, r *api.Report) {
			narrow(good, 0)
			narrow(r, 0)
		}},
		"another narrow slot": {change: func(good, r *api.Report) {
			narrow(good, 1)
			narrow(r, 0)
		}, short: "PCIe lanes: 4, against the baseline's 16"},
		"a quick baseline": {change: func(good, r *api.Report) {
			for i := range good.GPUs {
				good.GPUs[i].Checks = []api.Check{*check(&good.GPUs[i], "sm")}
			}
			tensor(r, 0.5)
		}, gap: "the baseline did not measure that"},
		"a shared GPU": {change: func(_, r *api.Report) {
			r.GPUs[0].SpeedsJudged = false
			tensor(r, 0.5)
		}, gap: "not judged"},
		"a MIG instance": {change: func(_, r *api.Report) {
			r.GPUs[0].ParentUUID = "GPU-card"
			check(&r.GPUs[0], "sm").Measurements[suite.SMCount] = 1
		}, gap: "MIG"},
		"one card of another model": {change: func(_, r *api.Report) {
			r.GPUs[0].Name = api.Some("Other")
			tensor(r, 0.5)
		}, gap: "no card of this model"},
	} {
		fleet := newFleet(t, 2, 3)
		var cards []api.Identity
		for i := range 3 {
			slot := api.Some(fmt.Sprintf("0000:%db:00.0", i))
			fleet[0].GPUs[i].PCI, fleet[1].GPUs[i].PCI = slot, slot
			cards = append(cards, fleet[1].GPUs[i].Identity)
		}
		c.change(&fleet[0], &fleet[1])
		path := t.TempDir() + "/good"
		simtest.Check(t, os.WriteFile(path, []byte(printed(fleet[0])), 0o600))
		baseline, err := compare.ReadBaseline(path)
		simtest.Check(t, err)
		g := &fleet[1].GPUs[0]
		g.NotCovered = nil
		baseline.Judge(&fleet[1], compare.Node{Cards: cards})
		result := g.Checks[len(g.Checks)-1]
		isGap := slices.ContainsFunc(g.NotCovered, func(gap string) bool { return strings.Contains(gap, c.gap) })
		if (result.Status == api.Warn) != (c.short != "") || !strings.Contains(result.Detail, c.short) || isGap != (c.gap != "") {
			t.Errorf("%s: %s: %s; not covered: %q", name, result.Status, result.Detail, g.NotCovered)
		}
	}
}
