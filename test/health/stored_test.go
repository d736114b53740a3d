package health

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

const wrongOnGPU1 = "gpu 1 faulty_sms=0"

var checkedSelftest = []string{"selftest", "--only", "kldiv"}

// findWrongResult has gpu 1 fail one self-test, and work from then on.
func findWrongResult(n *simtest.Node) api.Report {
	n.T.Helper()
	n.SetScenario(twoSmallGPUs, wrongOnGPU1)
	defer n.SetScenario(twoSmallGPUs)
	return simtest.RunJSON[api.Report](n, 1, slices.Concat(checkedSelftest, []string{"--gpu", "1"})...)
}

func expectFindings(n *simtest.Node, exit int, want string) api.Health {
	n.T.Helper()
	h := simtest.RunJSON[api.Health](n, exit, "status")
	simtest.Equal(n.T, "findings", simtest.Findings(h), want)
	return h
}

func expectEvents(n *simtest.Node, want string, kinds ...api.EventKind) {
	n.T.Helper()
	var got []string
	for _, e := range simtest.RunJSON[api.Events](n, 0, "events").Events {
		if slices.Contains(kinds, e.Kind) {
			got = append(got, string(e.Kind))
		}
	}
	simtest.Equal(n.T, "events", strings.Join(got, " "), want)
}

var lifeOfAFinding = []api.EventKind{api.EventXid, api.EventSelftest, api.EventFindingRaised, api.EventFindingCleared}

func TestAWrongResultStandsWithNoDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	simtest.Equal(t, "recorded", findWrongResult(n).Recorded, true)
	n.Boot("second")
	expectFindings(n, 1, "1:wrong_result")
	n.Expect(3, "wrong result", "select", "--gpu", "1")
	n.Expect(125, "wrong result", "run", "--gpu", "1", "true")
	n.Expect(1, "Standing finding on gpu 1", checkedSelftest...)

	n.Expect(0, "Cleared", "ack", "--gpu", "1", "--note", "reseated")
	n.Expect(0, "", "run", "--gpu", "1", "true")
	n.Expect(0, "reseated", "events", "--gpu", "1")
	const history = "selftest finding_raised finding_cleared"
	expectEvents(n, history, lifeOfAFinding...)

	// A daemon takes it all in, once.
	for range 2 {
		n.Serve()
		expectFindings(n, 0, "")
		expectEvents(n, history, lifeOfAFinding...)
		n.StopDaemon(syscall.SIGKILL)
	}
	expectEvents(n, history, lifeOfAFinding...)
}

func TestFindingsPassBetweenTheDaemonAndCommands(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, twoSmallGPUs)
	findWrongResult(n)
	n.Printk(simtest.Xid(0, 48))
	n.AwaitFindings(api.Unhealthy, "0:xid_48 1:wrong_result")
	n.Expect(0, "Cleared", "ack", "--gpu", "0")
	n.StopDaemon(syscall.SIGKILL)
	expectFindings(n, 1, "1:wrong_result")

	// An older daemon left only its database.
	simtest.Check(t, os.Remove(n.Path("state/findings.json")))
	n.Printk(simtest.Xid(0, 95))
	n.Expect(0, "Cleared", "ack", "--code", "wrong_result")
	n.Serve()
	h := expectFindings(n, 1, "0:xid_95")
	simtest.Equal(t, "count", h.GPUs[0].Findings[0].Count, 1)
	simtest.Equal(t, "times listed", timesListed(n, 95), 1)

	n.Expect(0, "Cleared", "ack", "--all")
	n.StopDaemon(syscall.SIGTERM)
	expectFindings(n, 0, "")
}

func TestCommandsWorkBesideAStuckDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, twoSmallGPUs)
	n.Printk(simtest.Xid(0, 48))
	n.AwaitFindings(api.Unhealthy, "0:xid_48")
	simtest.Freeze(t, n.Daemon.Process)
	n.Printk(simtest.Xid(0, 119))
	n.SetScenario(twoSmallGPUs, wrongOnGPU1)

	// They wait for the daemon side by side.
	choice := n.Job("select", "--gpu", "0")
	events := n.Job("events")
	ack := n.Job("ack", "--gpu", "0")
	test := n.Job(slices.Concat(checkedSelftest, []string{"--gpu", "1"})...)
	choice.Exits(3, "Xid 48")
	events.Exits(0, "without the daemon", "Xid 48")
	ack.Exits(0, "Cleared", "Xid 119")
	test.Exits(1)
	n.Printk(simtest.Xid(0, 95))

	// The requests that timed out are still in its queue.
	simtest.Check(t, n.Daemon.Process.Signal(syscall.SIGCONT))
	n.AwaitFindings(api.Unhealthy, "0:xid_95 1:wrong_result")
	h := n.AwaitPolls(2)
	simtest.Equal(t, "findings", simtest.Findings(h), "0:xid_95 1:wrong_result")
	simtest.Equal(t, "tests", len(n.Events(api.EventSelftest)), 1)
	simtest.Equal(t, "times listed", timesListed(n, 119), 1)
}

func TestCommandsWorkSideBySideAndBesideADaemonThatIsStarting(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs, "gpu * faulty_sms=0")
	other := n.Job(slices.Concat(checkedSelftest, []string{"--gpu", "0"})...)
	n.Expect(1, "", slices.Concat(checkedSelftest, []string{"--gpu", "1"})...)
	other.Exits(1)

	n.SetScenario(twoSmallGPUs, "call nvmlInit_v2 wait")
	n.StartDaemon()
	n.AwaitState(api.DaemonStarting)
	n.Write("theirs", twoSmallGPUs)
	commands := n.With("GPUD_SIM_SCENARIO=" + n.Path("theirs"))
	choice := commands.Job("select", "--gpu", "0")
	commands.Expect(0, "Cleared", "ack", "--gpu", "1")
	choice.Exits(3, "wrong result")
	n.SetScenario(twoSmallGPUs)
	n.AwaitFindings(api.Unhealthy, "0:wrong_result")
}

func TestAnXidOutlastsTheLogsRing(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Printk(simtest.Xid(0, 95))
	expectFindings(n, 1, "0:xid_95")
	n.Boot("first")
	n.Sequence = 89_999
	n.Printk("eth0: link up")
	h := expectFindings(n, 1, "0:xid_95")
	simtest.Holds(t, strings.Join(h.NotWatched, "\n"), "89998 records of the kernel log")
	standInForSlurm(n)
	expectDrain(n, "unhealthy", "gpud-healthcheck")

	n.Boot("second")
	n.Sequence = 500
	n.Printk("eth0: link up")
	n.Expect(0, "500 records of the kernel log", "status")
}

func TestAHealthyNodeAndARehearsalWriteNothing(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 sms=2")
	n.Printk(simtest.Xid(0, 13))
	n.Expect(0, "", checkedSelftest...)
	n.Expect(1, "", slices.Concat(checkedSelftest, []string{"--inject", "kldiv"})...)
	n.Expect(0, "", "run", "true")
	expectFindings(n, 0, "0:xid_13")
	if _, err := os.Stat(n.Path("state")); err == nil {
		t.Error("there is a state directory")
	}
}

func TestAStoredStateEndsWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 1", "gpu 0 remapped_rows=0,0,0,1 ecc_errors=1")
	n.AwaitFindings(api.Unhealthy, "0:row_remap_failed 0:uncorrectable_ecc")
	n.StopDaemon(syscall.SIGTERM)
	n.Expect(1, "could not be remapped", "ack", "--all")
	n.SetScenario("gpus 1", "gpu 0 ecc_errors=1")
	expectFindings(n, 0, "")
	n.SetScenario("gpus 1", "gpu 0 ecc_errors=2")
	expectFindings(n, 1, "0:uncorrectable_ecc")
}

func TestAnOrdinaryUserReadsFindingsAndChangesNone(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	user := n.As(4000).With("GPUD_LOCK_DIR=" + n.Path("open/lock"))
	simtest.Check(t, n.Program("mkdir", "-m", "777", "open").Run())
	findWrongResult(n)
	// Nor does a directory that is open to all make their word count.
	simtest.Check(t, os.Chmod(n.Path("state"), 0o777))
	user.Expect(3, "wrong result", "select", "--gpu", "1")
	user.Expect(3, "nothing was cleared", "ack", "--all")
	n.SetScenario(twoSmallGPUs, "gpu 0 faulty_sms=0")
	user.Expect(1, "what was found is not kept", slices.Concat(checkedSelftest, []string{"--gpu", "0"})...)
	expectFindings(n, 1, "1:wrong_result")

	simtest.Check(t, os.Chmod(n.Path("state"), 0o700))
	user.Expect(0, "earlier findings, which cannot be read", "select")
	user.Expect(0, "earlier findings, which cannot be read", "status")
	user.Expect(3, "the history cannot be read", "events")
}

func TestADamagedRecordIsReportedAndSetAside(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	n.Write("state/pending.json", `{"format":1,"numb`)
	n.Expect(0, "pending.json: it is damaged", "status")
	findWrongResult(n)
	expectFindings(n, 1, "1:wrong_result")

	const later = `{"format":2}`
	n.Write("state/pending.json", later)
	simtest.Equal(t, "recorded", findWrongResult(n).Recorded, false)
	simtest.Equal(t, "the file", n.Read("state/pending.json"), later)
}

func TestAJobSeesAndLosesNoOtherCardsFindings(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	n.Printk(simtest.Xid(1, 48), simtest.Xid(0, 95))
	expectFindings(n.With("SLURM_JOB_ID=1"), 1, "0:xid_95")
	n.SetScenario("gpus 2")
	expectFindings(n, 1, "0:xid_95 1:xid_48")
}

func TestAckKeepsTheFaultOfACardThatIsOut(t *testing.T) {
	for name, withDaemon := range map[string]bool{"daemon": true, "no daemon": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := simtest.Booted(t, twoSmallGPUs)
			card := findWrongResult(n).GPUs[0].UUID
			n.SetScenario("gpus 1")
			if withDaemon {
				n.Serve()
			}
			cleared := simtest.RunJSON[api.Acknowledgement](n, 0, "ack", "--all").Cleared
			if len(cleared) != 1 || cleared[0].Code != "gpu_missing" {
				t.Errorf("cleared %+v", cleared)
			}
			expectFindings(n, 0, "")
			n.Expect(0, "wrong result", "ack", "--gpu", string(card))
		})
	}
}
