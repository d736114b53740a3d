package health

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/status/why"
)

// runAJob has alice's job 4411 work on gpu 1, fault and end.
func runAJob(n *simtest.Node) {
	n.T.Helper()
	n.StageProcess(simtest.Process{PID: 4101, Name: "trainer", UID: 1500, User: "alice", SlurmJob: "4411"})
	n.SetScenario("gpus 2", "gpu 1 arch=90 processes=4101:1M utilization=97 tensor_activity=60 temperature=77")
	n.Serve()
	n.AwaitSample(1, "has its activity", func(s api.Sample) bool { return s.TensorActivityPercent.Valid })
	n.Printk(simtest.Xid(1, 31))
	n.AwaitFindings(api.Healthy, "1:xid_31")
	n.SetScenario("gpus 2", "gpu 1 arch=90 pcie_replays=3")
	n.AwaitSample(1, "is free", func(s api.Sample) bool { return len(s.Processes.Value) == 0 && s.PCIeReplays.Value == 3 })
}

func TestWhyWithTheDaemonRunningStoppedAndStuck(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	n.Expect(3, "There is no record", "why")
	runAJob(n)
	const suspect = "trainer (pid 4101, user alice, job 4411), on gpu 1: Xid 31"
	simtest.Eventually(t, "the job's end shows", func() bool { return strings.Contains(n.Run("why").Stdout, "job 4411) ended") })
	simtest.Holds(t, n.Run("why").Stdout, suspect)

	n.StopDaemon(syscall.SIGTERM)
	calls := n.Read("calls")
	a := simtest.RunJSON[why.Answer](n, 0, "why", "--job", "4411")
	g := a.GPUs[1]
	simtest.Equal(t, "gpu 1", fmt.Sprint(g.Readings["temperature_celsius"].Max, g.Readings["tensor_activity_percent"].Max, g.Rises, len(a.Events)), "77 60 map[pcie_replays:3] 1")
	simtest.Equal(t, "the suspect", a.Suspects[0].Kind, why.SuspectJob)
	n.Expect(3, "Nothing was recorded", "why", "--at", "yesterday 03:12")
	n.Expect(3, "no job, pod, container or pid", "why", "--job", "4412")
	n.Expect(2, "cannot use --at", "why", "--at", "lately")
	n.Expect(2, "has yet to come", "why", "--at", "2999-01-01")
	n.Expect(2, "Give only one", "why", "--at", "2h", "--job", "4411")
	n.Expect(2, "--job is empty", "why", "--job", "")
	if os.Geteuid() == 0 {
		n.As(4000).Expect(0, suspect, "why")
	}
	n.Printk(simtest.Xid(1, 48) + "\x1b[2J")
	simtest.Holds(t, n.Expect(1, "Suspect   gpu 1: Xid 48", "why"), `\x1b[2J`)
	simtest.Equal(t, "calls to the driver", n.Read("calls"), calls)

	n.Serve()
	simtest.Freeze(t, n.Daemon.Process)
	n.Expect(1, "Suspect   gpu 1: Xid 48", "why", "--job", "4101")
	n.StopDaemon(syscall.SIGKILL)
}

func TestTheRecordHidesWhatTheHostHides(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 2")
	other := n.As(4000)
	runAJob(n)
	n.StopDaemon(syscall.SIGTERM)
	n.MountProc("hidepid=invisible")
	n.StageProcess(simtest.Process{PID: 4102, Name: "secret", UID: 1501, User: "bob", SlurmJob: "4412"})
	n.SetScenario("gpus 2", "gpu 0 processes=4102:1M")
	n.Serve()
	n.StopDaemon(syscall.SIGTERM)
	simtest.Holds(t, n.Expect(0, "", "why", "--at", "now"), "alice", "secret", "bob")

	told := other.Expect(0, "only root sees all the owners", "why", "--at", "now", "--json")
	simtest.Holds(t, told, `"pid": 4102`)
	files, _ := other.Program("sh", "-c", "zcat state/recorder/*.gz").Output() // some are private
	simtest.Holds(t, string(files), `"pid":4102`)
	for _, name := range []string{"alice", "trainer", "bob", "secret", `"4412"`} {
		if strings.Contains(told+string(files), name) {
			t.Errorf("another user can read %s", name)
		}
	}
}
