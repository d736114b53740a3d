package lease_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestKillingTheHolderFreesItsGPU(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	holder, waiter := hold(n), queue(n)
	leases := leasesOn(n)
	if len(leases) != 2 || leases[0].PID != api.Some(holder.Cmd.Process.Pid) || leases[0].Command != "sh" || !leases[1].Waiting {
		t.Errorf("the leases are %+v", leases)
	}
	holder.Signal(syscall.SIGKILL)
	gets(waiter, 0)
}

func TestDescendantsKeepTheLease(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	wrapper := n.Job("run", "--", "sh", "-c", `exec 3<&0 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; cat <&3 & echo started; wait`)
	wrapper.FirstLine()
	wrapper.Signal(syscall.SIGKILL)
	simtest.Eventually(t, "the wrapper has ended", wrapper.Ended)
	startRun(n).Exits(125, "leased to sh (user")
	waiter := queue(n)
	wrapper.Finish()
	gets(waiter, 0)
}

func TestClosingDescriptorsKeepsTheLease(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	holder := n.Job("run", "--", "bash", "-c", `for fd in $(ls /proc/$$/fd); do ((fd > 2)) && exec {fd}>&-; done; echo closed; read -r`)
	holder.FirstLine()
	startRun(n).Exits(125, "leased to bash")
	waiter := queue(n)
	holder.Finish()
	gets(waiter, 0)
}

func TestALeftoverProcessIsWaitedFor(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	holder, waiter := hold(n), queue(n)
	n.SetScenario("gpu 0 processes=4999999:1M")
	looks := func() int { return len(n.Calls("nvmlDeviceGetComputeRunningProcesses")) }
	before := looks()
	holder.Finish()
	simtest.Eventually(t, "more looks at the card", func() bool { return looks() >= before+2 || waiter.Stdout() != "" })
	if waiter.Stdout() != "" {
		t.Error("the GPU was granted with a process on it")
	}
	n.SetScenario()
	gets(waiter, 0)
}

func TestAWaiterDoesNotGetAGPUThatWasLostMeanwhile(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	holder, waiter := hold(n), queue(n)
	n.SetScenario("call nvmlDeviceGetHandleByIndex_v2 return=15")
	holder.Finish()
	waiter.Exits(125, "lost")
}

func TestALargeRequestIsNotOvertaken(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3)
	holder := hold(n, "--gpu", "0")
	large, small := queue(n, "--gpu", "0,1"), queue(n, "--gpu", "1")
	awaitOneLease(n, api.LeaseRun, false) // all or nothing
	gets(hold(n), 2)
	holder.Finish()
	gets(large, 0, 1)
	if small.Stdout() != "" {
		t.Error("the later request ran first")
	}
	large.Finish()
	gets(small, 1)
}

func TestDeadAndSuspendedWaitersArePassedOver(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	holder, suspended, killed, last := hold(n), queue(n), queue(n), queue(n)
	suspended.Signal(syscall.SIGSTOP)
	killed.Signal(syscall.SIGKILL)
	simtest.Eventually(t, "the waiter to stop", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", suspended.Cmd.Process.Pid))
		return strings.Contains(string(stat), ") T ")
	})
	holder.Finish()
	gets(last, 0)
	suspended.Signal(syscall.SIGCONT)
	last.Finish()
	gets(suspended, 0)
}

// Each command signs a file for each of its GPUs, after seeing that the last to sign is dead.
// It runs alone, since its fifty processes would starve the other tests.
func TestFiftyRaceForFour(t *testing.T) {
	n := newNode(t, 4)
	const script = `for gpu in ${CUDA_VISIBLE_DEVICES//,/ }; do
			read -r other 2>/dev/null <"$gpu" && read -r _ _ state _ 2>/dev/null <"/proc/$other/stat" &&
				[[ $state != [ZX] && -e /proc/$other/fd/0 ]] && echo "$gpu: $other and $$" >>clashes
			echo $$ >"$gpu"
		done
		echo "$CUDA_VISIBLE_DEVICES"; read -r -t 0.04; exit 0`
	random := rand.New(rand.NewPCG(7, 7))
	jobs, counts := make([]*simtest.Job, 50), make([]int, 50)
	for i := range jobs {
		counts[i] = []int{1, 1, 1, 2, 2, 3, 4}[random.IntN(7)]
		jobs[i] = n.Job("run", "--count", strconv.Itoa(counts[i]), "--wait", "10m", "--", "bash", "-c", script)
	}

	killed := map[int]bool{}
	countAndKill := func() (left int) {
		leases := leasesOn(n)
		for i, j := range jobs {
			if j.Ended() {
				continue
			}
			left++
			// Every eighth dies as a holder, and as many wherever chance finds them.
			holds := len(leases) > 0 && !leases[0].Waiting && leases[0].PID.Value == j.Cmd.Process.Pid
			if i%8 == 0 && holds || i%8 == 1 && random.IntN(40) == 0 {
				killed[i] = true
				_ = j.Cmd.Process.Kill() // it may just have ended
			}
		}
		time.Sleep(20 * time.Millisecond)
		return left
	}
	// Only a queue that stands still fails, however slow the machine is.
	for left := len(jobs); left > 0; {
		before := left
		simtest.Eventually(t, "another job to end", func() bool { left = countAndKill(); return left < before })
	}
	for i, j := range jobs {
		if killed[i] {
			continue
		}
		j.Exits(0)
		if strings.Count(j.FirstLine(), "GPU-") != counts[i] {
			t.Errorf("asked for %d GPUs, and got %s", counts[i], j.FirstLine())
		}
	}
	if clashes := n.Read("clashes"); clashes != "" || len(killed) == 0 || len(leasesOn(n)) > 0 {
		t.Errorf("with %d killed, %+v is left, and these shared a GPU:\n%s", len(killed), leasesOn(n), clashes)
	}
}
