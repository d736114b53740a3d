package lease_test

import (
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestWaitersOutlastAPauseAndADriverReloadInOrder(t *testing.T) {
	m := newMachine(t, 1)
	holder, first, second := m.hold(), m.queue(), m.queue()
	m.gpud("pause").exits(0)
	m.gpud("pause", "--for", "1ms").exits(0)
	m.ask().exits(125, "paused, and")
	m.gpud("select").exits(3, "paused")
	holder.finish()

	m.stage("call nvmlInit_v2 return=9")
	tries := len(m.Calls("nvmlInit_v2"))
	m.gpud("resume").exits(0)
	simtest.Eventually(t, "the waiter has met the absent driver", func() bool { return len(m.Calls("nvmlInit_v2")) > tries+2 })
	m.stage()
	first.gets(0)
	first.finish()
	second.gets(0)
}

func TestAPauseDoesNotCondemnTheCardUnderTest(t *testing.T) {
	m := newMachine(t, 1, "call cuLaunchKernel hang")
	job := m.ask("--wait", "1h", "--selftest")
	simtest.Eventually(t, "the test is running", func() bool { return len(m.Calls("cuLaunchKernel")) > 0 })
	m.gpud("pause").exits(0)
	m.stage()
	m.gpud("resume").exits(0)
	job.gets(0)
}
