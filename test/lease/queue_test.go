package lease_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestKillingTheHolderFreesItsGPU(t *testing.T) {
	m := newMachine(t, 1)
	holder, waiter := m.hold(), m.queue()
	leases := m.leases()
	if len(leases) != 2 || leases[0].PID != api.Some(holder.cmd.Process.Pid) || leases[0].Command != "sh" || !leases[1].Waiting {
		t.Errorf("the leases are %+v", leases)
	}
	holder.signal(syscall.SIGKILL)
	waiter.gets(0)
}

func TestDescendantsKeepTheLease(t *testing.T) {
	m := newMachine(t, 1)
	wrapper := m.gpud("run", "--", "sh", "-c", `exec 3<&0 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; cat <&3 & echo started; wait`)
	wrapper.granted()
	wrapper.signal(syscall.SIGKILL)
	<-wrapper.done
	m.ask().exits(125, "leased to sh (user")
	waiter := m.queue()
	wrapper.finish()
	waiter.gets(0)
}

func TestClosingDescriptorsKeepsTheLease(t *testing.T) {
	m := newMachine(t, 1)
	holder := m.gpud("run", "--", "bash", "-c", `for fd in $(ls /proc/$$/fd); do ((fd > 2)) && exec {fd}>&-; done; echo closed; read -r`)
	holder.granted()
	m.ask().exits(125, "leased to bash")
	waiter := m.queue()
	holder.finish()
	waiter.gets(0)
}

func TestALeftoverProcessIsWaitedFor(t *testing.T) {
	m := newMachine(t, 1)
	holder, waiter := m.hold(), m.queue()
	m.stage("gpu 0 processes=4999999:1M")
	looks := func() int { return len(m.Calls("nvmlDeviceGetComputeRunningProcesses")) }
	before := looks()
	holder.finish()
	simtest.Eventually(t, "more looks at the card", func() bool { return looks() >= before+2 || text(waiter.stdout) != "" })
	if text(waiter.stdout) != "" {
		t.Error("the GPU was granted with a process on it")
	}
	m.stage()
	waiter.gets(0)
}

func TestAWaiterDoesNotGetAGPUThatWasLostMeanwhile(t *testing.T) {
	m := newMachine(t, 1)
	holder, waiter := m.hold(), m.queue()
	m.stage("call nvmlDeviceGetHandleByIndex_v2 return=15")
	holder.finish()
	waiter.exits(125, "lost")
}

func TestALargeRequestIsNotOvertaken(t *testing.T) {
	m := newMachine(t, 3)
	holder := m.hold("--gpu", "0")
	large, small := m.queue("--gpu", "0,1"), m.queue("--gpu", "1")
	m.awaitOneLease(api.LeaseRun, false) // all or nothing
	m.hold().gets(2)
	holder.finish()
	large.gets(0, 1)
	if text(small.stdout) != "" {
		t.Error("the later request ran first")
	}
	large.finish()
	small.gets(1)
}

func TestDeadAndSuspendedWaitersArePassedOver(t *testing.T) {
	m := newMachine(t, 1)
	holder, suspended, killed, last := m.hold(), m.queue(), m.queue(), m.queue()
	suspended.signal(syscall.SIGSTOP)
	killed.signal(syscall.SIGKILL)
	simtest.Eventually(t, "the waiter to stop", func() bool {
		return strings.Contains(text(fmt.Sprintf("/proc/%d/stat", suspended.cmd.Process.Pid)), ") T ")
	})
	holder.finish()
	last.gets(0)
	suspended.signal(syscall.SIGCONT)
	last.finish()
	suspended.gets(0)
}

// Each command signs a file for each of its GPUs, after seeing that the last to sign is dead.
func TestFiftyRaceForFour(t *testing.T) {
	m := newMachine(t, 4)
	const script = `for gpu in ${CUDA_VISIBLE_DEVICES//,/ }; do
			read -r other 2>/dev/null <"$gpu" && read -r _ _ state _ 2>/dev/null <"/proc/$other/stat" &&
				[[ $state != [ZX] && -e /proc/$other/fd/0 ]] && echo "$gpu: $other and $$" >>clashes
			echo $$ >"$gpu"
		done
		echo "$CUDA_VISIBLE_DEVICES"; read -r -t 0.04; exit 0`
	random := rand.New(rand.NewPCG(7, 7))
	jobs, counts := make([]*job, 50), make([]int, 50)
	for i := range jobs {
		counts[i] = []int{1, 1, 1, 2, 2, 3, 4}[random.IntN(7)]
		jobs[i] = m.gpud("run", "--count", strconv.Itoa(counts[i]), "--wait", "1m", "--", "bash", "-c", script)
	}

	killed := map[int]bool{}
	simtest.Eventually(t, "every job to end", func() bool {
		leases, left := m.leases(), 0
		for i, j := range jobs {
			if j.ended() {
				continue
			}
			left++
			// Every eighth dies as a holder, and as many wherever chance finds them.
			holds := len(leases) > 0 && !leases[0].Waiting && leases[0].PID.Value == j.cmd.Process.Pid
			if i%8 == 0 && holds || i%8 == 1 && random.IntN(40) == 0 {
				killed[i] = true
				_ = j.cmd.Process.Kill() // it may just have ended
			}
		}
		time.Sleep(20 * time.Millisecond)
		return left == 0
	})
	for i, j := range jobs {
		if !killed[i] && j.exits(0) && strings.Count(j.granted(), "GPU-") != counts[i] {
			t.Errorf("asked for %d GPUs, and got %s", counts[i], j.granted())
		}
	}
	if clashes := m.Read("clashes"); clashes != "" || len(killed) == 0 || len(m.leases()) > 0 {
		t.Errorf("with %d killed, %+v is left, and these shared a GPU:\n%s", len(killed), m.leases(), clashes)
	}
}
