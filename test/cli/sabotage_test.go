package cli

import (
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
)

const smallCard = "gpus 1\ngpu 0 sms=2 memory=16M"

func countCalls(t *testing.T, call string, args ...string) int {
	n := simtest.NewNode(t, smallCard)
	report(n, 0, append([]string{"selftest", "--seed", "1"}, args...)...)
	return len(n.Calls(call + " "))
}

// sabotage spoils each of a check's calls in turn, and returns how many there are.
func sabotage(t *testing.T, check, call, how string) int {
	count := countCalls(t, call, "--only", check)
	t.Run(check, func(t *testing.T) {
		t.Parallel()
		n := simtest.NewNode(t)
		for nth := 1; nth <= count; nth++ {
			n.Write("scenario", fmt.Sprintf("%s\ncall %s nth=%d %s", smallCard, call, nth, how))
			if r := n.Run("selftest", "--seed", "1", "--only", check); r.Exit != 1 {
				t.Errorf("%s: call %d of %d went unnoticed:\n%s", call, nth, count, r.Stdout)
			}
		}
	})
	return count
}

// sabotageEach spoils each call of a standard run in turn, and demands that no such
// run is healthy. A check makes the same calls alone as among the others, so it is
// run alone, which is far quicker; the counts prove that none is left out.
func sabotageEach(t *testing.T, call, how string) {
	t.Parallel()
	left := countCalls(t, call)
	for _, c := range checks.All {
		if checks.Reaches(api.Standard, c.Level) {
			left -= sabotage(t, c.Name, call, how)
		}
	}
	if left != 0 {
		t.Errorf("%d calls of a whole run are in no check", left)
	}
}

func TestEveryDroppedLaunchIsCaught(t *testing.T) {
	sabotageEach(t, "cuLaunchKernel", "return=0")
}

func TestEveryCorruptCopyToTheHostIsCaught(t *testing.T) {
	sabotageEach(t, "cuMemcpyDtoH_v2", "corrupt")
}

func TestEveryCorruptTimedCopyToTheHostIsCaught(t *testing.T) {
	sabotageEach(t, "cuMemcpyDtoHAsync_v2", "corrupt")
}

func TestEveryDroppedProductAndCorruptResultOfCuBLASIsCaught(t *testing.T) {
	t.Parallel()
	if sabotage(t, "cublas", "cublasLtMatmul", "return=0") == 0 || sabotage(t, "cublas", "cuMemcpyDtoH_v2", "corrupt") == 0 {
		t.Error("the check made no such call")
	}
}
