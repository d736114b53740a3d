package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
)

// A victim is a node, and the GPU on which calls are spoiled.
type victim struct {
	scenario string
	gpu      int
}

var (
	smallCard = victim{"gpus 1\ngpu 0 sms=2 memory=16M", 0}
	// Each GPU of a pair both sends and receives, so one stands for both.
	smallPair = victim{"gpus 2\n" + smallCards + "\n" + switched, 1}
)

func (v victim) countCalls(t *testing.T, call string, args ...string) int {
	n := simtest.NewNode(t, v.scenario)
	report(n, 0, append([]string{"selftest", "--seed", "1"}, args...)...)
	return len(n.Calls(fmt.Sprintf("%s gpu=%d ", call, v.gpu)))
}

// sabotage spoils each of a check's calls, and returns how many there are. To save runs it
// first spoils a group at once. Only if that fails one job for each call is the group done.
func (v victim) sabotage(t *testing.T, check, call, how string) int {
	const groupSize = 16
	count := v.countCalls(t, call, "--only", check)
	t.Run(check, func(t *testing.T) {
		t.Parallel()
		n := simtest.NewNode(t)
		n.BaseScenario = []string{v.scenario}
		spoil := func(first, last int) simtest.Result {
			var rules []string
			for nth := first; nth <= last; nth++ {
				rules = append(rules, fmt.Sprintf("call %s gpu=%d nth=%d %s", call, v.gpu, nth, how))
			}
			n.SetScenario(rules...)
			return n.Run("selftest", "--seed", "1", "--only", check, "--json")
		}
		for first := 1; first <= count; first += groupSize {
			last := min(count, first+groupSize-1)
			if count > groupSize && jobsThatDidNotRun(t, spoil(first, last)) == last-first+1 {
				continue
			}
			for nth := first; nth <= last; nth++ {
				if r := spoil(nth, nth); r.Exit != 1 {
					t.Errorf("%s: call %d of %d went unnoticed:\n%s", call, nth, count, r.Stdout)
				}
			}
		}
	})
	return count
}

// A check names its first failed job, and then counts or lists the others.
var failedJobs = regexp.MustCompile(`no sign of having run; also (?:(\d+) more|(.*))`)

// jobsThatDidNotRun gives 0 unless the run failed for several such jobs.
func jobsThatDidNotRun(t *testing.T, r simtest.Result) int {
	var printed api.Report
	simtest.Check(t, json.Unmarshal([]byte(r.Stdout), &printed))
	others := failedJobs.FindStringSubmatch(printed.Detail)
	if r.Exit != 1 || others == nil {
		return 0
	}
	if count, err := strconv.Atoi(others[1]); err == nil {
		return 1 + count
	}
	return 1 + len(strings.Split(others[2], ", "))
}

// sabotageEach spoils each call of a standard run in turn, and demands that no such
// run is healthy. A check makes the same calls alone as among the others, so it is
// run alone, which is far quicker; the counts prove that none is left out.
func sabotageEach(t *testing.T, call, how string) {
	t.Parallel()
	left := smallCard.countCalls(t, call)
	for _, c := range checks.All {
		if c.NeedsSeveralGPUs() {
			smallPair.sabotage(t, c.Name, call, how)
		} else if checks.Reaches(api.Standard, c.Level) {
			left -= smallCard.sabotage(t, c.Name, call, how)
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

func TestEveryCorruptCopyBetweenGPUsIsCaught(t *testing.T) {
	t.Parallel()
	for _, check := range []string{checks.Peer, checks.AllReduce} {
		if smallPair.sabotage(t, check, "cuMemcpyPeerAsync", "corrupt") == 0 {
			t.Error(check, "made no such call")
		}
	}
}

func TestEveryDroppedProductAndCorruptResultOfCuBLASIsCaught(t *testing.T) {
	t.Parallel()
	if smallCard.sabotage(t, "cublas", "cublasLtMatmul", "return=0") == 0 || smallCard.sabotage(t, "cublas", "cuMemcpyDtoH_v2", "corrupt") == 0 {
		t.Error("the check made no such call")
	}
}
