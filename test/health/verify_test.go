package health

import (
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// tinyGPUs get through a deep test quickly.
const tinyGPUs = "gpus 2\ngpu * sms=1 arch=61 memory=16M"

func TestAnAckThatVerifiesClearsOnlyAfterAPass(t *testing.T) {
	t.Parallel()
	const faulty = "gpu 1 faulty_sms=0 faulty_kernel=kldiv"
	n := simtest.Booted(t, tinyGPUs, faulty)
	n.Expect(0, "No such finding", "ack", "--all", "--verify")
	simtest.Equal(t, "launches with nothing to clear", len(n.Calls("cuLaunchKernel")), 0)

	n.Expect(1, "unhealthy", "selftest", "--only", "kldiv")
	n.Expect(1, "Nothing was cleared", "ack", "--gpu", "1", "--verify")
	n.SetScenario(tinyGPUs, "gpu 1 processes=4242:8M")
	n.Expect(3, "not tested: in use", "ack", "--gpu", "1", "--verify")
	expectFindings(n, 1, "1:wrong_result")

	n.SetScenario(tinyGPUs, "gpu 0 processes=4242:8M")
	answer := simtest.RunJSON[api.Acknowledgement](n, 0, "ack", "--code", "wrong_result", "--verify", "--note", "reseated")
	simtest.Equal(t, "GPUs tested", len(answer.Selftest.GPUs), 1)
	simtest.Equal(t, "level", answer.Selftest.Level, api.Deep)
	simtest.Holds(t, answer.Cleared[0].Cleared.Note, "reseated (passed a deep self-test, seed ")
	expectFindings(n, 0, "")
}

func TestAnAckThatVerifiesKeepsAFaultThatComesDuringTheTest(t *testing.T) {
	t.Parallel()
	n := simtest.Serving(t, tinyGPUs)
	n.Printk(simtest.Xid(1, 48))
	n.AwaitFindings(api.Unhealthy, "1:xid_48")

	n.SetScenario(tinyGPUs, "call cuLaunchKernel wait")
	job := n.Job("ack", "--gpu", "1", "--verify")
	n.AwaitCall("cuLaunchKernel")
	n.Printk(simtest.Xid(1, 48))
	n.AwaitHealth("it has come again", func(h api.Health) bool { return h.GPUs[1].Findings[0].Count == 2 })
	n.SetScenario(tinyGPUs)
	job.Exits(1, "Xid 48", "Nothing was cleared")
	n.AwaitFindings(api.Unhealthy, "1:xid_48")
}

func TestAnAckDoesNotVerifyWhatNoTestCanTell(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, tinyGPUs)
	n.Printk(simtest.Xid(7, 79))
	n.Expect(2, "no test can verify gpu_lost", "ack", "--all", "--verify")
}

func TestTheDaemonWarnsOfACardThatHasSlowedDown(t *testing.T) {
	t.Parallel()
	const card = "gpus 1\ngpu 0 sms=1 memory=16M"
	test := []string{"selftest", "--only", "memory", "--strict"}
	n := simtest.Serving(t, card)
	for range 3 {
		n.Expect(0, "healthy", test...)
	}
	n.StopDaemon(syscall.SIGKILL)
	n.SetScenario(card, "gpu 0 memory_percent=75")
	n.Serve()
	n.Expect(0, "healthy", test...)
	n.Expect(1, "memory write: 95.9 GB/s, where this card used to reach 122 GB/s", test...)
	n.AwaitFindings(api.Degraded, "0:slower_than_before")

	n.SetScenario(card)
	n.Expect(0, "healthy", test...)
	n.AwaitFindings(api.Healthy, "")
}
