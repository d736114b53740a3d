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

const smallCard = "gpus 1\ngpu 0 sms=2 memory=16M"

func countCalls(t *testing.T, call string, args ...string) int {
	n := simtest.NewNode(t, smallCard)
	report(n, 0, append([]string{"selftest", "--seed", "1"}, args...)...)
	return len(n.Calls(call + " "))
}

// sabotage spoils each of a check's calls, and returns how many there are. To save runs it
// first spoils a group at once. Only if that fails one job for each call is the group done.
func sabotage(t *testing.T, check, call, how string) int {
	const groupSize = 16
	count := countCalls(t, call, "--only", check)
	t.Run(check, func(t *testing.T) {
		t.Parallel()
		n := simtest.NewNode(t)
		n.BaseScenario = []string{smallCard}
		spoil := func(first, last int) simtest.Result {
			var rules []string
			for nth := first; nth <= last; nth++ {
				rules = append(rules, fmt.Sprintf("call %s nth=%d %s", call, nth, how))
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
