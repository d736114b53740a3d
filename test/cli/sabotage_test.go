package cli

import (
	"fmt"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
)

// sabotageEach spoils each call of a standard run in turn, and demands that no such
// run is healthy. A check makes the same calls alone as among the others, so it is
// run alone, which is far quicker; the counts prove that none is left out.
func sabotageEach(t *testing.T, call, how string) {
	t.Parallel()
	const card = "gpus 1\ngpu 0 sms=2 memory=16M"
	calls := func(args ...string) int {
		n := simtest.NewNode(t, card)
		report(n, 0, append([]string{"selftest", "--seed", "1"}, args...)...)
		return len(n.Calls(call + " "))
	}
	left := calls()
	for _, c := range checks.All {
		if !checks.Reaches(api.Standard, c.Level) {
			continue
		}
		count := calls("--only", c.Name)
		left -= count
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t)
			for nth := 1; nth <= count; nth++ {
				n.Write("scenario", fmt.Sprintf("%s\ncall %s nth=%d %s", card, call, nth, how))
				if r := n.Run("selftest", "--seed", "1", "--only", c.Name); r.Exit != 1 {
					t.Errorf("call %d of %d went unnoticed:\n%s", nth, count, r.Stdout)
				}
			}
		})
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
