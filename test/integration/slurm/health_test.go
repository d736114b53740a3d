//go:build integration

package slurm

import (
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

const unrepaired = "gpu 2 remapped_rows=0,1,0,1"

func TestSlurmdDrainsAndResumesByTheHealthCheck(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{unrepaired}, conf: []string{healthCheck}})
	simtest.Eventually(t, "the node is drained", func() bool { return c.reason() != "" })
	t.Log(c.reason())
	simtest.Holds(t, c.reason(), "gpud unhealthy: gpu 2 GPU-c22251a0: ", "(status)")
	c.SetScenario()
	simtest.Eventually(t, "the node is resumed", func() bool { return c.reason() == "" })
	simtest.Holds(t, c.must("sinfo", "-h", "-o", "%T"), "idle")
	simtest.Equal(t, "GPUs that ran anything", c.touched(), "")
}

func TestHealthCheckLeavesOthersDrainsAlone(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{unrepaired}})
	for _, reason := range []string{c.checkHealth() + " ticket 4411", "new fans", "gpud unhealthy: gpu 2 goes back to the vendor"} {
		c.update("State=DRAIN", "Reason="+reason)
		c.SetScenario(unrepaired)
		simtest.Equal(t, "while unhealthy", c.checkHealth(), reason)
		c.SetScenario()
		simtest.Equal(t, "while healthy", c.checkHealth(), reason)
	}
}

func TestHealthCheckNamesAMissingCard(t *testing.T) {
	t.Parallel()
	c := start(t, layout{})
	c.Serve()
	c.SetScenario("gpus 3")
	simtest.Eventually(t, "the node is drained", func() bool { return c.checkHealth() != "" })
	simtest.Holds(t, c.reason(), "gpud unhealthy: gpu ", "GPU-d33351a0: ", "(daemon)")
}

func TestAFaultThatTheDaemonMayForgetNeedsAPerson(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{miscomputing}})
	c.Write("state/history.db/in-the-way", "")
	daemon := c.Serve()
	c.Expect(1, "SM 2", "selftest", "--gpu", "1", "--only", "reduce")
	reason := c.checkHealth()
	simtest.Holds(t, reason, "gpud unhealthy: gpu 1", "(manual)")
	simtest.Check(t, daemon.Process.Kill())
	_, _ = daemon.Process.Wait()
	simtest.Equal(t, "after a look that sees nothing wrong", c.checkHealth(), reason)
}

func TestUnknownResumesNothing(t *testing.T) {
	t.Parallel()
	c := start(t, layout{scenario: []string{unrepaired}})
	reason := c.checkHealth()
	simtest.Holds(t, reason, "gpud unhealthy")
	c.SetScenario("call nvmlInit* return=999")
	simtest.Equal(t, "the reason", c.checkHealth(), reason)
}

func TestBadSettingsShowInTheReason(t *testing.T) {
	t.Parallel()
	c := start(t, layout{})
	for _, line := range []string{"DRAIN_ON=unknwon", "PROLOG_LEVEL=fast", "DRAINON=unknown", "GPUD=gpud", "touch ran"} {
		c.configure(line)
		simtest.Holds(t, c.checkHealth(), "gpud error: ", "hooks.conf, line ", line)
	}
	c.configure("GPUD=/bin/true")
	simtest.Holds(t, c.checkHealth(), "gpud error: /bin/true status exited 0")
	c.configure()
	c.Write("gpud.toml", "expect_gpu = 4")
	simtest.Holds(t, c.checkHealth(), "gpud error: ", "expect_gpu")

	c.Write("gpud.toml", "")
	c.configure("", "  # as saved on Windows", "DRAIN_ON = 'unhealthy error' # the default", "")
	c.Write("hooks.conf", "\ufeff"+strings.ReplaceAll(c.Read("hooks.conf"), "\n", "\r\n"))
	simtest.Equal(t, "with good settings", c.checkHealth(), "")
}
