package health

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAFaultDuringAPauseOutlastsItsReset(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 1")
	n.Printk(simtest.Xid(0, 119))
	n.AwaitFindings(api.Unhealthy, "0:xid_119")
	n.Expect(0, "Paused", "pause")
	n.Expect(1, "Xid 119", "status")
	n.SetScenario("gpus 1", "gpu 0 energy=1")
	n.Printk(simtest.Xid(0, 119), simtest.Xid(0, 95))
	simtest.Eventually(t, "both are listed", func() bool { return timesListed(n, 95) == 1 })
	n.Expect(0, "", "resume")
	h := n.AwaitHealth("the reset is noticed", func(h api.Health) bool { return len(h.GPUs) > 0 && len(n.Events(api.EventFindingCleared)) > 0 })
	simtest.Equal(t, "verdict", h.Verdict, api.Unhealthy)
	f := n.Health().GPUs[0].Findings[0]
	simtest.Equal(t, "action", f.Action, api.ActionReboot)
	simtest.Equal(t, "findings in the incident", len(f.Related), 1)
}

func TestAFaultHidesNoPauseAndKeepsItsCard(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	n.Printk(simtest.Xid(0, 48), simtest.Xid(1, 48))
	second := string(n.AwaitFindings(api.Unhealthy, "0:xid_48 1:xid_48").GPUs[1].UUID)
	n.Expect(0, "Paused", "pause")
	for _, command := range [][]string{{"status"}, {"top", "--once"}, {"selftest", "--gpu", "1"}, {"burn"}} {
		n.Expect(1, "Run 'gpud resume'", command...)
	}
	n.Expect(3, "Run 'gpud resume'", "ack", "--gpu", "1")
	n.Expect(1, "(gpud ack --gpu "+second+" --code xid_48)", "status")
	n.Expect(1, "gpud unhealthy: 0000:1b:00: reset-gpu: Xid 48", "status", "--format", "line")
	n.Expect(0, "Cleared", "ack", "--gpu", second, "--code", "xid_48")
	n.Expect(0, "", "resume")
	n.AwaitFindings(api.Unhealthy, "0:xid_48")
}

func TestARunCountsOnceAndOnlyItsOwnFaultIsReplayed(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 memory=16M faulty_sms=1")
	n.Expect(1, "2 failed", "selftest", "--only", "reduce,kldiv")
	simtest.Equal(t, "the count", simtest.RunJSON[api.Health](n, 1, "status").GPUs[0].Findings[0].Count, 1)
	replay := regexp.MustCompile(`To replay: gpud burn --seed 7 --duration \w+ --pulse\n`)
	if printed := n.Expect(1, "", "burn", "--pulse", "--duration", "1s", "--seed", "7"); !replay.MatchString(printed) {
		t.Errorf("it gives no command that replays the burn:\n%s", printed)
	}
	n.SetScenario("gpus 1", "gpu 0 memory=16M")
	simtest.Equal(t, "a pass is replayed", strings.Contains(n.Expect(1, "wrong result", "selftest", "--only", "reduce"), "To replay"), false)
}

func TestAcksDuringAFloodRaiseNoAction(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 1")
	for range 5 {
		n.Printk(simtest.Xid(0, 119))
		simtest.Equal(t, "action", n.AwaitFindings(api.Unhealthy, "0:xid_119").GPUs[0].Findings[0].Action, api.ActionResetGPU)
		n.Expect(0, "Cleared", "ack", "--all")
	}
}

func TestUncorrectableErrorsAreNotExplainedAway(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2", "gpu 1 ecc_errors=3")
	n.AwaitFindings(api.Unhealthy, "1:uncorrectable_ecc")
	n.Expect(0, "Cleared", "ack", "--all")
	n.Printk(simtest.Xid(0, 94))
	n.AwaitFindings(api.Degraded, "0:xid_94")
	n.SetScenario("gpus 2", "gpu 0 ecc_errors=1", "gpu 1 ecc_errors=3")
	simtest.Equal(t, "with one error", n.AwaitPolls(2).Verdict, api.Degraded)

	// The second card's count has started again, as after a reload of the driver.
	n.SetScenario("gpus 2", "gpu 0 ecc_errors=5000", "gpu 1 ecc_errors=2")
	n.AwaitFindings(api.Unhealthy, "0:uncorrectable_ecc 1:uncorrectable_ecc")
}

func TestARebootEndsAPause(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1")
	for boot, pause := range map[string][]string{"second": {"pause"}, "third": {"pause", "--for", "1h"}} {
		n.Expect(0, "Paused", pause...)
		n.Expect(3, "paused", "select")
		n.Boot(boot)
		n.Expect(0, "", "select")
	}
}

func TestAWaiterTakesACardThatIsAcknowledged(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs)
	findWrongResult(n)
	n.Job("run", "--", "sh", "-c", "echo started; cat").FirstLine()
	waiter := n.Job("run", "--wait", "1h", "--", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES")
	simtest.Eventually(t, "it waits", func() bool { return waiter.Stderr() != "" })
	card := simtest.RunJSON[api.Acknowledgement](n, 0, "ack", "--all").Cleared[0].UUID
	waiter.Prints(string(card) + "\n")
}
