package report

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/report"
	"github.com/gpud/gpud/internal/simtest"
)

// A deep test of these cards takes half the time.
const small = "gpu * sms=1 memory=16M"

func TestPlainReportRunsNothingOnAGPU(t *testing.T) {
	n := booted(t, "call nvmlDeviceGetSerial gpu=2 return=4")
	n.Printk(simtest.Xid(1, 48))
	out := n.Expect(1, "unhealthy: gpu 1: Xid 48", "report")
	written := files(t, n, "gpud-report-*-20??????-??????.*")
	if len(written) != 1 {
		t.Fatal("wrote", written)
	}
	simtest.Holds(t, out, "Wrote "+written[0])
	simtest.Holds(t, words(n.Read(written[0])), "4 GPUs: 1 unhealthy, 3 healthy.", "What to do gpu 1 Xid 48", "Drain the GPU and reset it",
		simtest.Xid(1, 48), "the stored history", "UUID GPU-b11151a0", "Serial 1650000000001 PCI 0000:2b:00.0 VBIOS 96.", "Driver 580.",
		"Serial denied to this user", "Self-test not run", "Whether the GPUs compute correctly")
	simtest.Equal(t, "contexts and launches", len(n.Calls("cuLaunch"))+len(n.Calls("cuDevicePrimaryCtxRetain"))+len(n.Calls("cuCtxCreate")), 0)

	others := words(pageOf(n, 0, "--gpu", "0,3"))
	simtest.Holds(t, others, "No fault stands against 2 GPUs", "which --gpu left out", "gpud status --gpu 0,3")
	lacks(t, others, "Xid 48", "GPU-b11151a0")
	n.Expect(2, "names no GPU", "report", "--gpu", "9")
	simtest.Holds(t, words(pageOf(n, 1, "--gpu", "0", "--expect-gpus", "8")), "The fault is the node's", "fewer GPUs than expected")
}

func TestDaemonGivesEventsAndTheLastTest(t *testing.T) {
	n := booted(t, "gpus 1")
	daemon := n.Serve()
	n.Expect(0, "", "selftest", "--only", "reduce", "--seed", "5")
	simtest.Holds(t, words(pageOf(n, 0)), "the daemon's history", "healthy: standard test by", "seed 5", "Left out: 1 passed test")

	simtest.Freeze(t, daemon.Process)
	defer func() { simtest.Check(t, daemon.Process.Signal(syscall.SIGCONT)) }()
	simtest.Holds(t, words(pageOf(n, 3)), "may hold findings that a local check cannot see", "read without the daemon", "the stored history", "seed 5")
}

func TestNoDriverStillGivesAPage(t *testing.T) {
	n := booted(t, "call nvmlInit* return=9")
	d := simtest.RunJSON[report.Data](n, 3, "report", "--test", "-o", "page.html")
	simtest.Equal(t, "reason", d.Reason, api.ReasonNoDriver)
	simtest.Holds(t, words(n.Read("page.html")), "Unknown No GPU could be read.", "The burn: no GPU got through")
}

func TestMIGInstancesShareTheirCardsStatus(t *testing.T) {
	n := booted(t, "gpus 1", "gpu 0 mig=0,2")
	simtest.Holds(t, words(pageOf(n, 0)), "No fault stands against 3 devices", "Part of GPU-")
}

// startTests returns once its progress holds a mark.
func startTests(t *testing.T, n *simtest.Node, duration, mark string) (process *os.Process, exit func() int) {
	cmd := n.Command("report", "--test", "--seed", "7", "--duration", duration, "-o", "page.html")
	progress, err := os.Create(n.Path("progress"))
	simtest.Check(t, err)
	cmd.Stderr = progress
	simtest.Check(t, cmd.Start())
	simtest.Check(t, progress.Close())
	simtest.Eventually(t, "the progress shows "+mark, func() bool { return strings.Contains(n.Read("progress"), mark) })
	return cmd.Process, func() int {
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}
}

func TestAcceptance(t *testing.T) {
	n := booted(t, "gpus 1", small, "gpu 0 sms=2")
	n.Serve()
	_, exit := startTests(t, n, "500ms", "1/3")
	simtest.Equal(t, "exit", exit(), 0)
	simtest.Holds(t, n.Read("progress"), "1/3 status", "2/3 deep self-test, seed 7", "memory", "3/3 burn")
	simtest.Holds(t, words(n.Read("page.html")), "Healthy No fault was found in 1 GPU.", "SM map", "2 SMs in all", "95% of the pin rate",
		"85% of the Gen5 x16 link", "Tensor rate", "Float32 rate", "100% of the maximum, 1980 MHz", "Tensor rate not judged without a baseline",
		"Power 75 W", "Dashed: the limit, 300 W", "Temperature 41 °C", "SM clock 1755 MHz", "pass burn",
		"gpud report --test --seed 7 --duration 500ms", "gpud selftest --level deep --seed 7")
	simtest.Holds(t, n.Expect(0, "", "events"), "deep test by", "burn by")
	simtest.Equal(t, "the saved JSON gives the same page", pageOf(n, 0, "page.json") == n.Read("page.html"), true)
}

func TestAFaultDuringTheTestsCounts(t *testing.T) {
	n := booted(t, "gpus 1", small)
	_, exit := startTests(t, n, "1s", "2/3")
	n.SetScenario("gpus 1", small, "gpu 0 remapped_rows=0,1,0,1")
	simtest.Equal(t, "exit", exit(), 1)
	d := saved(t, n, "page.json")
	simtest.Equal(t, "the burn itself", d.Burn.GPUs[0].Checks[0].Status, api.Pass)
	simtest.Equal(t, "the burn, with the findings counted in", d.Burn.Reason, "row_remap_failed")
	simtest.Equal(t, "reason", d.Reason, "row_remap_failed")
	simtest.Holds(t, words(n.Read("page.html")), "could not be remapped during the tests")
}

func TestInterruptWritesWhatThereIs(t *testing.T) {
	n := booted(t, "gpus 1", small)
	process, exit := startTests(t, n, "1h", "°C")
	n.Printk(simtest.Xid(0, 63))
	simtest.Check(t, process.Signal(os.Interrupt))
	simtest.Equal(t, "exit", exit(), 3)
	simtest.Equal(t, "reason", saved(t, n, "page.json").Reason, api.ReasonInterrupted)
	simtest.Holds(t, words(n.Read("page.html")), "The tests were interrupted", "pass memory", "Power 75 W", "Xid 63", "out of use during the tests")
}

func TestADriverThatDoesNotStartIsWaitedForOnce(t *testing.T) {
	for _, function := range []string{"nvmlInit*", "cuInit"} {
		t.Run(function, func(t *testing.T) {
			n := booted(t, "gpus 1", "call "+function+" hang")
			n.FastForwardHangs()
			out := n.Run("report", "--test", "--timeout", "19s", "-o", "page.html")
			simtest.Equal(t, "exit", out.Exit, 3)
			lacks(t, out.Stderr, "2/3")
			simtest.Holds(t, words(n.Read("page.html")), "The self-test and the burn: the driver does not answer")
		})
	}
}

func TestACardThatHangsInATestIsNotBurnt(t *testing.T) {
	n := booted(t, "gpus 2", small, "call cuLaunchKernel gpu=1 hang")
	n.FastForwardHangs()
	d := simtest.RunJSON[report.Data](n, 1, "report", "--test", "--duration", "100ms", "-o", "page.html")
	simtest.Equal(t, "reason", d.Reason, api.ReasonGPUHung)
	simtest.Equal(t, "GPUs burnt", len(d.Burn.GPUs), 1)
	simtest.Equal(t, "launches that hung", len(n.Calls("cuLaunchKernel gpu=1")), 1)
	simtest.Holds(t, words(n.Read("page.html")), "1 unhealthy, 1 healthy", "Everything (gpu 1)")
}

func TestACardThatHangsInNVMLEndsTheRunAfterTheSelftest(t *testing.T) {
	// The other card is busy, so that it takes no time to test.
	n := booted(t, "gpus 2", "gpu 0 processes=77:1M", "call nvmlDeviceGetMemoryInfo* gpu=1 hang")
	n.FastForwardHangs()
	out := n.Run("report", "--test", "--timeout", "19s", "-o", "page.html")
	simtest.Equal(t, "exit", out.Exit, 3)
	lacks(t, out.Stderr, "3/3")
	simtest.Holds(t, words(n.Read("page.html")), "The driver's readings after the tests")
}
