package owners

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// crash is what the driver logs of a job that faults on one SM.
func crash(gpu, pid int, name string) []string {
	heading := "NVRM: Xid (PCI:" + simtest.Slot(gpu) + "): "
	return []string{
		heading + "13, pid='<unknown>', name=<unknown>, Graphics SM Warp Exception on (GPC 2, TPC 3, SM 1): Illegal Instruction Encoding",
		heading + fmt.Sprintf("43, pid=%d, name=%s, Ch 00000008", pid, name),
	}
}

func awaitXid(n *simtest.Node, gpu, xid int) (found api.Event) {
	n.T.Helper()
	simtest.Eventually(n.T, fmt.Sprint("Xid ", xid, " is listed"), func() bool {
		return slices.ContainsFunc(n.Events(api.EventXid), func(e api.Event) bool {
			found = e
			return e.Xid.Value == xid && e.PCIPrefix.Value == simtest.Slot(gpu)
		})
	})
	return found
}

func TestXidsNameTheOwnerOfTheirTime(t *testing.T) {
	t.Parallel()
	n := sharedNode(t)
	// This line is older than the process that now has its pid.
	n.Printk(simtest.Xid(3, 8))
	n.StageProcess(simtest.Process{PID: 4101, Name: "trainer", UID: alice, Age: -time.Minute})
	n.Serve()
	simtest.Equal(t, "an old line's owner", awaitXid(n, 3, 8).Owner, api.Owner{})

	n.SetScenario("gpu 1 processes=5230:4M xids=94")
	bobsPod := api.Owner{User: "bobby", Pod: "serve-0", Namespace: "vision", Container: "triton"}
	simtest.Equal(t, "the owner of an Xid with no pid", awaitXid(n, 1, 94).Owner, bobsPod)

	n.EndProcess(5230)
	n.SetScenario("gpu 1 xids=94")
	n.AwaitSample(1, "is free", func(s api.Sample) bool { return len(s.Processes.Value) == 0 })
	n.Printk(crash(1, 5230, "inferer")...)
	simtest.Equal(t, "the owner of one that has ended", awaitXid(n, 1, 43).Owner, bobsPod)
	simtest.Equal(t, "the owner of its unnamed lines", awaitXid(n, 1, 13).Owner, bobsPod)
	simtest.Holds(t, n.Expect(0, "", "events"), "name=inferer, Ch 00000008 (user bobby, pod vision/serve-0, container triton)")

	// One program, which no sample has shown, of three users. The daemon restarts between them.
	for i := range 3 {
		simtest.Equal(t, "gpu 2", n.Health().GPUs[2].Verdict, api.Healthy)
		n.StageProcess(simtest.Process{PID: 6000 + i, Name: "python", UID: 5000 + i, Age: time.Minute})
		n.Printk(crash(2, 6000+i, "python")...)
		simtest.Eventually(t, "the fault is listed", func() bool {
			return slices.ContainsFunc(n.Events(api.EventXid), func(e api.Event) bool { return e.Owner.User == fmt.Sprint(5000+i) })
		})
		if i == 0 {
			n.StopDaemon(syscall.SIGTERM)
			n.Serve()
		}
	}
	n.AwaitHealth("gpu 2 is degraded", func(h api.Health) bool { return h.GPUs[2].Reason == "same_sm_faults" })
}

func TestCommandsNameTheSMWithoutTheDaemon(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.MountProc("hidepid=invisible")
	n.Printk(slices.Concat(crash(0, 11, "trainer"), crash(0, 12, "render"), []string{simtest.Xid(1, 48)})...)
	n.Expect(1, "Xid 48", "status") // this moves the stored cursor past them
	lacks(t, "pending.json", n.Read("state/pending.json"), "trainer", "render")
	n.Expect(0, "", "ack", "--all")
	n.Printk(crash(0, 13, "solver")...)
	const words = "(GPC 2, TPC 3, SM 1)"
	n.Expect(1, "one SM "+words, "status", "--strict")
	n.Expect(0, "", "ack", "--all")
	n.Expect(0, "healthy", "status", "--strict")

	n.Write("log", strings.ReplaceAll(n.Read("host/dev/kmsg"), "): 48,", "): 31,"))
	n.Expect(1, "one SM "+words, "explain", "--strict", "log")
}

func TestRepeatedFaultsStartADeepTestWhenTheCardIsIdle(t *testing.T) {
	t.Parallel()
	// The card refuses a context, which keeps the tests short, and has the first tried again.
	small := []string{"gpus 1", "gpu 0 sms=2 memory=16M", "call cuDevicePrimaryCtxRetain return=999", "call cuCtxCreate* return=999"}
	n := simtest.Booted(t, append(small, "gpu 0 processes=7:1M")...)
	n.Configure("selftest_idle = '1ms'")
	n.SetLimits("retry=50ms")
	n.Serve("--selftest-interval", "24h")
	n.Printk(slices.Concat(crash(0, 11, "trainer"), crash(0, 12, "trainer"), crash(0, 13, "trainer"))...)
	n.AwaitFindings(api.Healthy, "0:xid_13 0:xid_43")
	n.SetScenario(small...)
	simtest.Eventually(t, "two tests have ended", func() bool { return len(n.Events(api.EventSelftest)) > 1 })
	tests := n.Events(api.EventSelftest)
	simtest.Holds(t, tests[0].Message, "deep test by the daemon")
	simtest.Holds(t, tests[1].Message, "quick test by the daemon")
}

func TestChangesOfCardAndDriverAreEvents(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, "gpus 2")
	n.StopDaemon(syscall.SIGTERM)
	n.SetScenario("gpus 2", "node driver=999.1", "gpu 1 uuid=GPU-11111111-2222-3333-4444-555555555555")
	n.Serve()
	n.AwaitPolls(1)
	var got []string
	for _, e := range n.Events(api.EventCardChanged, api.EventDriverChanged, api.EventVBIOSChanged) {
		got = append(got, string(e.Kind)+" "+e.PCIPrefix.Value)
	}
	simtest.Equal(t, "events", strings.Join(got, ";"), "driver_changed ;card_changed "+simtest.Slot(1))
}
