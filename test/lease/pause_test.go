package lease_test

import (
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestWaitersOutlastAPauseAndADriverReloadInOrder(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	holder, first, second := hold(n), queue(n), queue(n)
	n.Job("pause").Exits(0)
	n.Job("pause", "--for", "1ms").Exits(0)
	startRun(n).Exits(125, "paused, and")
	n.Job("select").Exits(3, "paused")
	holder.Finish()

	n.SetScenario("call nvmlInit_v2 return=9")
	tries := len(n.Calls("nvmlInit_v2"))
	n.Job("resume").Exits(0)
	simtest.Eventually(t, "the waiter has met the absent driver", func() bool { return len(n.Calls("nvmlInit_v2")) > tries+2 })
	n.SetScenario()
	gets(first, 0)
	first.Finish()
	gets(second, 0)
}

func TestAPauseDoesNotCondemnTheCardUnderTest(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1, "call cuLaunchKernel hang")
	job := startRun(n, "--wait", "1h", "--selftest")
	simtest.Eventually(t, "the test is running", func() bool { return len(n.Calls("cuLaunchKernel")) > 0 })
	n.Job("pause").Exits(0)
	n.SetScenario()
	n.Job("resume").Exits(0)
	gets(job, 0)
}
