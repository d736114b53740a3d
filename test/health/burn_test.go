package health

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// slowLaunches lets a burn last without using the CPU.
const slowLaunches = "call cuLaunchKernel delay_ms=50"

func TestABurnsWrongResultIsKeptWhenItIsFound(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs, wrongOnGPU1, slowLaunches)
	job := n.Job("burn", "--duration", "1h")
	simtest.Eventually(t, "it is shown", func() bool { return strings.Contains(job.Stderr(), "gpu 1 is unhealthy") })
	expectFindings(n, 1, "1:wrong_result")
	job.Signal(syscall.SIGHUP)
	job.Exits(1, "unhealthy: 1 of 2 GPUs")
	simtest.Equal(t, "count", expectFindings(n, 1, "1:wrong_result").GPUs[1].Findings[0].Count, 1)
}

func TestABurnOutlivesItsPipe(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, "gpus 1", "gpu 0 sms=1 faulty_sms=0")
	reader, writer, err := os.Pipe()
	simtest.Check(t, err)
	simtest.Check(t, reader.Close())
	burn := n.Command("burn")
	burn.Stdout, burn.Stderr = writer, writer
	_ = burn.Run() // printing the report ends it
	simtest.Check(t, writer.Close())
	expectFindings(n, 1, "0:wrong_result")
}

func TestABurnThatIsEndedEarlySaysSo(t *testing.T) {
	for flag, exit := range map[string]int{"--strict": 3, "--strict=false": 0} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			n := simtest.Booted(t, "gpus 1", "gpu 0 sms=1", slowLaunches)
			job := n.Job("burn", "--duration", "10m", flag)
			simtest.Eventually(t, "it shows progress", func() bool { return job.Stderr() != "" })
			job.Signal(syscall.SIGINT)
			job.Exits(exit, "the burn was ended after", "of the 10m0s")
		})
	}
}

func TestAWrongResultOutlastsATestThatIsKilledWhileAnotherCardHoldsItUp(t *testing.T) {
	t.Parallel()
	n := simtest.Booted(t, twoSmallGPUs, wrongOnGPU1, "call cuLaunchKernel gpu=0 wait")
	job := n.Job(checkedSelftest...)
	simtest.Eventually(t, "it is recorded", func() bool { return n.Read("state/pending.json") != "" })
	job.Signal(syscall.SIGKILL)
	expectFindings(n, 1, "1:wrong_result")
}
