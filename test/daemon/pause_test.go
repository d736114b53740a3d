package daemon

import (
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/simtest"
)

func TestPauseHoldsForEveryCommandAndAcrossARestart(t *testing.T) {
	t.Parallel()
	n := serving(t)
	if len(holders(n)) == 0 {
		t.Fatal("the sensor should hold the device")
	}
	n.Expect(0, "Paused until 'gpud resume'", "pause")
	simtest.Equal(t, "holders", len(holders(n)), 0)
	calls := len(n.Calls(""))
	refused := func() {
		for _, command := range []string{"selftest", "burn", "bench", "list", "query"} {
			n.Expect(3, `"paused"`, command, "--json")
		}
	}
	refused()
	_, err := n.Client().Selftest(t.Context(), api.SelftestRequest{}, nil)
	simtest.Equal(t, "the daemon's self-test", errcode.Of(err), api.ReasonPaused)
	n.StopDaemon(syscall.SIGTERM)
	refused()
	n.StartDaemon()
	n.AwaitState(api.DaemonPaused)
	simtest.Equal(t, "driver calls while paused", len(n.Calls("")), calls)

	n.SetScenario("gpus 5")
	n.Expect(0, "Resumed", "resume")
	n.AwaitFresh(4)
}

func TestPauseRunsOut(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1")
	n.Expect(0, `"until"`, "pause", "--for", "3s", "--json")
	n.AwaitFresh(0)
	simtest.Equal(t, "sensors", len(n.Calls("nvmlInit")), 2)
}

func TestPauseEndsACommandsTestWithoutADaemon(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 2", "call cuLaunchKernel gpu=1 hang")
	var report strings.Builder
	burn := n.Command("burn", "--json")
	burn.Stdout = &report
	n.Background(burn)
	n.AwaitCall("cuLaunchKernel gpu=0")
	n.AwaitCall("cuLaunchKernel gpu=1")
	n.Expect(0, "Paused", "pause")
	simtest.Equal(t, "holders", len(holders(n)), 0)
	_ = burn.Wait()
	if burn.ProcessState.ExitCode() != 3 || !strings.Contains(report.String(), `"reason": "paused"`) {
		t.Errorf("the burn ended with %v:\n%s", burn.ProcessState, &report)
	}
	n.Expect(0, "Resumed", "resume")
	n.Expect(0, "Simulated", "list")
}

func TestPauseEndsTheChildOfAStoppedCommand(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1", "call cuLaunchKernel hang")
	test := n.Background(n.Command("selftest"))
	child := n.AwaitCall("cuLaunchKernel")
	simtest.Freeze(t, test.Process)
	n.Expect(0, "Paused", "pause")
	simtest.Equal(t, "the child lives", isAlive(child), false)
}
