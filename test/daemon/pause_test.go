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
	m := serving(t)
	if len(m.holders()) == 0 {
		t.Fatal("the sensor should hold the device")
	}
	m.Expect(0, "Paused until 'gpud resume'", "pause")
	simtest.Equal(t, "holders", len(m.holders()), 0)
	calls := len(m.Calls(""))
	refused := func() {
		for _, command := range []string{"selftest", "burn", "bench", "list", "query"} {
			m.Expect(3, `"paused"`, command, "--json")
		}
	}
	refused()
	_, err := m.client.Selftest(t.Context(), api.SelftestRequest{}, nil)
	simtest.Equal(t, "the daemon's self-test", errcode.Of(err), api.ReasonPaused)
	m.stop()
	refused()
	m.serve()
	m.await(api.DaemonPaused)
	simtest.Equal(t, "driver calls while paused", len(m.Calls("")), calls)

	m.stage("gpus 5")
	m.Expect(0, "Resumed", "resume")
	m.awaitFresh(4)
}

func TestPauseRunsOut(t *testing.T) {
	m := serving(t, "gpus 1")
	m.Expect(0, `"until"`, "pause", "--for", "3s", "--json")
	m.awaitFresh(0)
	simtest.Equal(t, "sensors", len(m.Calls("nvmlInit")), 2)
}

func TestPauseEndsACommandsTestWithoutADaemon(t *testing.T) {
	m := newMachine(t, "gpus 2", "call cuLaunchKernel gpu=1 hang")
	var report strings.Builder
	burn := m.Command("burn", "--json")
	burn.Stdout = &report
	m.Background(burn)
	m.awaitCaller("cuLaunchKernel gpu=0")
	m.awaitCaller("cuLaunchKernel gpu=1")
	m.Expect(0, "Paused", "pause")
	simtest.Equal(t, "holders", len(m.holders()), 0)
	if _ = burn.Wait(); burn.ProcessState.ExitCode() != 3 || !strings.Contains(report.String(), `"reason": "paused"`) {
		t.Errorf("the burn ended with %v:\n%s", burn.ProcessState, &report)
	}
	m.Expect(0, "Resumed", "resume")
	m.Expect(0, "Simulated", "list")
}

func TestPauseEndsTheChildOfAStoppedCommand(t *testing.T) {
	m := serving(t, "gpus 1", "call cuLaunchKernel hang")
	test := m.Background(m.Command("selftest"))
	child := m.awaitCaller("cuLaunchKernel")
	simtest.Check(t, test.Process.Signal(syscall.SIGSTOP))
	m.Expect(0, "Paused", "pause")
	simtest.Equal(t, "the child lives", isAlive(child), false)
}
