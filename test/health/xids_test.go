package health

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAJobsXidsAreCountedAndDrainNothing(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 1")
	n.Printk(simtest.Xid(0, 13), simtest.Xid(0, 31), simtest.Xid(0, 43), simtest.Xid(0, 45))
	simtest.Eventually(n.T, "all are listed", func() bool { return timesListed(n, 45) == 1 })
	n.Printk(simtest.Xid(0, 31))
	simtest.Eventually(n.T, "the repeat is listed", func() bool { return timesListed(n, 31) == 2 })
	n.Expect(0, "(2 times)", "status")
}

func TestRestartsNeitherClearNorRepeat(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Printk(simtest.Xid(0, 119), simtest.Xid(1, 79)) // before the daemon starts
	n.Serve()
	simtest.Equal(t, "findings at the first answer", simtest.Findings(n.Health()), "0:xid_119 1:gpu_lost")
	n.Expect(0, "Cleared", "ack", "--gpu", "0", "--note", "reset by hand; $(true)")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		n.StopDaemon(signal)
		n.Serve()
		h := n.Health()
		simtest.Equal(t, "findings", simtest.Findings(h), "1:gpu_lost")
		simtest.Equal(t, "count", h.GPUs[1].Findings[0].Count, 1)
		simtest.Equal(t, "times listed", timesListed(n, 119), 1)
		simtest.Equal(t, "changes of verdict", len(n.Events(api.EventVerdictChanged)), 4)
	}

	n.StopDaemon(syscall.SIGKILL)
	n.Boot("second")
	n.Serve()
	simtest.Equal(t, "verdict after a reboot", n.Health().Verdict, api.Healthy)
	simtest.Holds(t, n.Expect(0, "", "events"), "Xid 79", "cleared by reboot", "reset by hand; $(true)")
}

func TestNVMLsXidsCountOnceAndNeedNoLog(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	n.AwaitPolls(1)
	n.SetScenario("gpus 2", "gpu 1 xids=48")
	n.AwaitFindings(api.Unhealthy, "1:xid_48")
	n.Printk(simtest.Xid(1, 48), simtest.Xid(0, 31))
	h := n.AwaitFindings(api.Unhealthy, "0:xid_31 1:xid_48")
	simtest.Equal(t, "count", h.GPUs[1].Findings[0].Count, 1)
	simtest.Equal(t, "times listed", timesListed(n, 48), 1)

	n.Expect(0, "Cleared", "ack", "--all")
	n.StopDaemon(syscall.SIGTERM)
	simtest.Check(t, os.Remove(n.Path("host/dev/kmsg")))
	const noXidEvents = "call nvmlDeviceRegisterEvents gpu=1 return=3"
	n.SetScenario("gpus 2", noXidEvents)
	n.Serve()
	n.AwaitPolls(1)
	simtest.Holds(t, n.Expect(0, "healthy", "status"), "Not watched: the kernel log", "Not watched: Xids on gpu 1")
	n.SetScenario("gpus 2", noXidEvents, "gpu 0 xids=999")
	n.AwaitFindings(api.Degraded, "0:xid_999")
}

func TestFloodsFoldAndHideNothing(t *testing.T) {
	t.Parallel()
	const half, drips = 40_000, 60
	n := simtest.Booted(t, "gpus 2")
	flood := slices.Repeat([]string{"NVRM: Xid (PCI:" + simtest.Slot(0) + "): 95, Uncontained"}, half)
	n.Printk(slices.Concat(flood, []string{simtest.Xid(1, 79)}, flood)...)
	n.Serve()
	h := n.AwaitFindings(api.Unhealthy, "0:xid_95 1:gpu_lost")
	simtest.Equal(t, "count", h.GPUs[0].Findings[0].Count, 2*half)

	for i := range drips {
		n.Printk(flood[0])
		n.AwaitHealth("it is counted", func(h api.Health) bool { return h.GPUs[0].Findings[0].Count == 2*half+i+1 })
	}
	n.Sequence += 7
	n.Printk(simtest.Xid(1, 13))
	simtest.Eventually(n.T, "all are listed", func() bool { return timesListed(n, 95) == 2*half+drips })
	if listed := len(n.Events(api.EventXid)); listed > drips/2 {
		t.Errorf("%d repeats became %d events", drips, listed)
	}
	simtest.Eventually(n.T, "the gap is listed", func() bool { return len(n.Events(api.EventLogGap)) == 1 })
}

func TestADamagedHistoryIsSetAside(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	junk := strings.Repeat("not a database", 2000)
	n.Write("state/history.db", junk)
	n.Printk(simtest.Xid(0, 48))
	n.Serve()
	simtest.Equal(t, "findings", simtest.Findings(n.Health()), "0:xid_48")
	n.Expect(1, "is set aside", "status")
	aside, _ := filepath.Glob(n.Path("state/history.db.damaged-*"))
	if len(aside) != 1 || n.Read("state/"+filepath.Base(aside[0])) != junk {
		t.Errorf("set aside: %v", aside)
	}

	n.StopDaemon(syscall.SIGTERM)
	n.Write("plain", "")
	n.Serve("--state-dir", n.Path("plain/state"))
	simtest.Equal(t, "findings with no disk", simtest.Findings(n.Health()), "0:xid_48")
	n.Expect(1, "in memory only", "status")
}

func TestSeveritiesCanBeOverridden(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Configure("[xid_severity]", "31 = 'critical'", "48 = 'info'")
	n.Printk(simtest.Xid(0, 31), simtest.Xid(1, 48))
	withoutDaemon := simtest.RunJSON[api.Health](n, 1, "status")
	n.Serve()
	for _, h := range []api.Health{withoutDaemon, n.Health()} {
		simtest.Equal(t, "verdicts", [2]api.Verdict{h.GPUs[0].Verdict, h.GPUs[1].Verdict}, [2]api.Verdict{api.Unhealthy, api.Healthy})
	}
	n.Expect(0, "critical", "explain", "31")
	n.Write("saved", simtest.Xid(0, 31))
	n.Expect(1, "The configuration sets", "explain", "saved")
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	for lines, words := range map[string]string{
		"[xid_severity]\n31 = 'fatal'":  "there is no severity",
		"[xid_severity]\n31 = 2":        "severity",
		"[xid_severity]\nall = 'info'":  "is not an Xid",
		"on_verdict_change = 'page me'": "on_verdict_change as",
		"on_verdict_change = ['page']":  "full path",
		"selftest_interval = 'often'":   `or "off"`,
		"selftest_level = 'max'":        "there is no level",
		"selftest_idle = '-1s'":         "as a wait",
		"expect_gpus = -1":              "as a count",
	} {
		n.Configure(lines)
		n.Expect(2, words, "serve")
	}
	n.Configure("expect_gpus = 2")
	n.Expect(3, "cannot reach the daemon", "events", "--follow")
	n.Expect(1, "fewer GPUs than expected", "ack", "--all")
	n.Serve()
	simtest.Equal(t, "findings", simtest.Findings(n.Health()), "node:missing_gpus")
	n.Expect(2, "say what to acknowledge", "ack")
	n.Expect(2, "names no GPU", "ack", "--gpu", "7")
	n.Expect(2, "Keep it to 1000", "ack", "--all", "--note", strings.Repeat("x", 1001))
	n.Expect(0, "No such finding", "ack", "--code", "xid_1")
	n.Expect(2, "cannot use --since", "events", "--since", "lately")
	if _, err := n.Client().Record(t.Context(), api.Report{}); err == nil {
		t.Error("an empty report was taken")
	}
}

func TestEventsCanBeFollowedAndCut(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	n.Printk(simtest.Xid(0, 13))
	simtest.Eventually(n.T, "it is listed", func() bool { return timesListed(n, 13) == 1 })
	follower := n.Command("events", "--follow", "--json")
	follower.Stdout = n.AppendTo("followed")
	n.Background(follower)
	simtest.Eventually(n.T, "the past is printed", func() bool { return n.Read("followed") != "" })
	between := time.Now()
	n.Printk(simtest.Xid(1, 31))
	simtest.Eventually(n.T, "the new one is printed", func() bool { return strings.Count(n.Read("followed"), "\n") == 2 })
	var last api.Event
	simtest.Check(t, json.Unmarshal([]byte(strings.Split(n.Read("followed"), "\n")[1]), &last))
	simtest.Equal(t, "xid", last.Xid.Value, 31)
	simtest.Check(t, follower.Process.Signal(os.Interrupt))
	simtest.Check(t, follower.Wait())

	for flag, want := range map[string]int{"--since=" + between.Format(time.RFC3339Nano): 1, "--since=7d": 2, "--since=2999-01-01": 0, "--gpu=0": 1} {
		simtest.Equal(t, flag, len(simtest.RunJSON[api.Events](n, 0, "events", flag).Events), want)
	}
	earlier := simtest.RunJSON[api.Events](n, 0, "events", "--since=yesterday 03:12", "--until="+between.Format(time.RFC3339Nano)).Events
	if len(earlier) != 1 || earlier[0].Xid.Value != 13 || earlier[0].Index != api.Some(0) {
		t.Errorf("until the second Xid: %+v", earlier)
	}
	n.Expect(2, "is not after --since", "events", "--since=1h", "--until=2h")
	n.Expect(0, "Xid 31", "events", "--follow", "--until=now")

	n.SetScenario("gpus 2", "gpu 1 remapped_rows=0,1,1,0")
	evidence := n.AwaitFindings(api.Degraded, "0:xid_13 1:row_remap_pending 1:xid_31").GPUs[1].Findings[0].Evidence[0]
	n.SetScenario("gpus 2")
	n.AwaitFindings(api.Healthy, "0:xid_13")
	simtest.Holds(t, n.Expect(0, "", "events"), "gpu 1         finding_raised", "evidence       "+evidence)
}

func TestACommandHearsOfEachChangeOnce(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Configure(fmt.Sprintf(`on_verdict_change = ["/bin/sh", "-c", 'cat >> "$0"', %q]`, n.Path("hook; once")))
	n.Serve()
	uuid := n.Health().GPUs[1].UUID
	hookInput := func() []string { return slices.Collect(strings.Lines(n.Read("hook; once"))) }
	n.Printk(strings.Replace(simtest.Xid(1, 48), "trainer", "$(touch x)", 1))
	simtest.Eventually(n.T, "the command has run", func() bool { return len(hookInput()) == 1 })
	n.StopDaemon(syscall.SIGKILL)
	n.Serve()
	n.Expect(0, "Cleared", "ack", "--code", "xid_48")
	simtest.Eventually(n.T, "it has run again", func() bool { return len(hookInput()) >= 2 && strings.HasSuffix(hookInput()[1], "\n") })

	verdicts := []api.Verdict{api.Healthy, api.Unhealthy, api.Healthy}
	for i, line := range hookInput() {
		var got api.VerdictChanges
		simtest.Check(t, json.Unmarshal([]byte(line), &got))
		simtest.Equal(t, "changes", fmt.Sprint(got.Changes), fmt.Sprint([]api.VerdictChange{{UUID: uuid, From: verdicts[i], To: verdicts[i+1]}, {From: verdicts[i], To: verdicts[i+1]}}))
		simtest.Equal(t, "verdict", got.Health.Verdict, verdicts[i+1])
	}
	simtest.Holds(t, hookInput()[0], "$(touch x)")
	if _, err := os.Stat(n.Path("x")); err == nil {
		t.Error("a process's name was run")
	}
}

// BenchmarkFatalXid times the way from the kernel log, or from NVML, to /v1/health, with the write to disk.
// The simulator and a plain file for the log are each polled every 10 ms, and real ones are not.
func BenchmarkFatalXid(b *testing.B) {
	for _, source := range []string{"log", "nvml"} {
		b.Run(source, func(b *testing.B) {
			n := simtest.Booted(b, "gpus 8")
			n.Serve("--poll-interval", "2s")
			var waits []time.Duration
			for xids := "48"; b.Loop(); xids += ",48" {
				time.Sleep(time.Duration(len(waits)%10) * time.Millisecond) // or each would meet the same phase of the poll
				started := time.Now()
				if source == "log" {
					n.Printk(simtest.Xid(5, 79))
				} else {
					n.SetScenario("gpus 8", "gpu 5 xids="+xids)
				}
				for h := (api.Health{}); h.Verdict != api.Unhealthy; time.Sleep(200 * time.Microsecond) {
					var err error
					if h, err = n.Client().Health(b.Context()); err != nil || time.Since(started) > time.Minute {
						b.Fatal("the Xid did not show: ", err)
					}
				}
				waits = append(waits, time.Since(started))
				_, err := n.Client().Ack(b.Context(), api.AckRequest{All: true})
				simtest.Check(b, err)
			}
			slices.Sort(waits)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(waits[len(waits)/2].Seconds()*1e3, "median-ms")
			b.ReportMetric(waits[len(waits)-1].Seconds()*1e3, "worst-ms")
		})
	}
}
