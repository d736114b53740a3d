package daemon

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// makeUnkillable holds a process at the start of its exit, with its files still open,
// as a wedged driver would. It lets go when release is called.
func makeUnkillable(n *simtest.Node, pid int) (release func()) {
	traced, done := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the end of this thread ends the tracing
		if unix.Gettid() == unix.Getpid() {
			traced <- errMainThread
			<-n.T.Context().Done()
			return
		}
		_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(pid), 0, unix.PTRACE_O_TRACEEXIT, 0, 0)
		traced <- errno
		<-done
	}()
	release = sync.OnceFunc(func() { close(done) })
	n.T.Cleanup(release)
	switch err := <-traced; {
	case errors.Is(err, errMainThread):
		return makeUnkillable(n, pid)
	case !errors.Is(err, syscall.Errno(0)):
		n.T.Skip("needs ptrace:", err)
	}
	return release
}

var errMainThread = errors.New("the main thread never ends")

func servingWithQuickRetries(t *testing.T, scenario ...string) *simtest.Node {
	n := newNode(t, scenario...)
	n.SetLimits("retry=50ms")
	n.StartDaemon()
	n.AwaitState(api.DaemonWatching)
	return n
}

func TestHungGPUHidesNoOtherAndIsNotRetriedWhileItsSensorLives(t *testing.T) {
	t.Parallel()
	n := servingWithQuickRetries(t, "gpus 3")
	sensor := n.AwaitCall("nvmlInit")
	n.SetScenario("gpus 3", "call nvmlDeviceGetTemperature gpu=1 hang")
	n.AwaitCall("hang ")
	// By then the sensor has named the slow call, and the other GPUs have a new one.
	aged := n.AwaitSample(1, "ages", func(s api.Sample) bool { return s.AgeSeconds > 3 })
	n.AwaitFresh(0)
	n.AwaitFresh(2)
	release := makeUnkillable(n, sensor)
	simtest.Check(t, simtest.FastForward(sensor, time.Minute))
	hung := n.AwaitProblem(1, api.ReasonGPUHung)
	if !strings.Contains(hung.Problem.Message, "nvmlDeviceGetTemperature") || hung.AgeSeconds < aged.AgeSeconds || hung.UUID == "" || !hung.TemperatureCelsius.Valid {
		t.Errorf("the hung GPU lacks its call, its age or its last values: %+v", hung)
	}
	n.Expect(1, "0, 41\n1, [Unknown Error]\n2, 41\n", "query", "--fields", "index,temperature.gpu")

	n.SetScenario("gpus 3")
	n.AwaitSample(1, "names its stuck sensor", func(s api.Sample) bool {
		return s.Problem != nil && strings.Contains(s.Problem.Message, fmt.Sprint("process ", sensor))
	})
	report, err := n.Client().Selftest(t.Context(), api.SelftestRequest{Only: []string{"reduce"}}, nil)
	simtest.Check(t, err)
	simtest.Equal(t, "gpu 0", report.GPUs[0].Verdict, api.Healthy)
	simtest.Equal(t, "gpu 1", report.GPUs[1].Reason, api.ReasonGPUHung)
	simtest.Equal(t, "sensors that opened gpu 1", len(n.Calls("nvmlDeviceGetHandleByIndex_v2 gpu=1")), 1)

	release()
	n.AwaitFresh(1)
}

func TestPauseNamesAChildThatCannotBeEnded(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1", "call cuLaunchKernel hang")
	n.StartDaemon()
	n.Background(n.Command("selftest"))
	child := n.AwaitCall("cuLaunchKernel")
	release := makeUnkillable(n, child)
	n.Expect(3, fmt.Sprintf("gpud (pid %d) could not be ended", child), "pause")
	release()
	n.Expect(0, "Paused", "pause")
}

func TestCrashedSensorIsReplacedAndLoggedOnce(t *testing.T) {
	t.Parallel()
	n := servingWithQuickRetries(t)
	n.SetScenario("call nvmlDeviceGetPowerUsage gpu=2 crash")
	n.AwaitProblem(2, api.ReasonCrashed)
	n.AwaitFresh(3)
	simtest.Eventually(n.T, "it has been tried twice more", func() bool { return len(n.Calls("nvmlDeviceGetHandleByIndex_v2 gpu=2")) >= 3 })
	n.SetScenario()
	n.AwaitFresh(2)
	simtest.Equal(t, "log lines", strings.Count(n.Read("gpud.log"), "cannot read a GPU"), 1)
}

func TestLostGPUKeepsItsIdentityAndReturnsAfterAReset(t *testing.T) {
	t.Parallel()
	n := servingWithQuickRetries(t)
	before, err := n.Client().GPU(t.Context(), "2")
	simtest.Check(t, err)
	n.SetScenario("call nvmlDevice* gpu=2 return=15")
	n.AwaitProblem(2, api.ReasonGPULost)
	simtest.Eventually(n.T, "a fresh sensor has tried", func() bool { return len(n.Calls("nvmlDeviceGetHandleByIndex_v2 gpu=2")) >= 2 })
	n.AwaitFresh(3)
	n.Expect(1, string(before.UUID)+", [GPU is lost]", "query", "--fields", "uuid,memory.free")
	n.Expect(1, "the GPU is lost", "list")
	n.SetScenario()
	n.AwaitFresh(2)
}

func TestDriverIsPickedUpLater(t *testing.T) {
	t.Parallel()
	n := newNode(t, "call nvmlInit_v2 return=9")
	n.StartDaemon()
	simtest.Equal(t, "problem", n.AwaitState(api.DaemonWaiting).Problem.Code, api.ReasonNoDriver)
	n.Expect(3, "module is not loaded", "query")
	simtest.Eventually(n.T, "it has tried again", func() bool { return len(n.Calls("nvmlInit")) >= 3 })
	n.SetScenario()
	n.AwaitFresh(0)
	simtest.Equal(t, "log lines", strings.Count(n.Read("gpud.log"), `"code":"no_driver"`), 1)
}

func TestBrokenCUDALeavesWhatNVMLKnows(t *testing.T) {
	t.Parallel()
	n := servingWithQuickRetries(t, "call cuInit return=802")
	gpu, err := n.Client().GPU(t.Context(), "0")
	simtest.Check(t, err)
	simtest.Equal(t, "sm_count", gpu.Unavailable["sm_count"], api.Failed)
	simtest.Equal(t, "sm_arch", gpu.SMArch, api.Some(90))
	n.SetScenario()
	simtest.Eventually(n.T, "CUDA is asked again", func() bool {
		gpu, _ = n.Client().GPU(t.Context(), "0")
		return gpu.SMCount == api.Some(4)
	})
}

func TestStopLeavesNoChildEvenIfHung(t *testing.T) {
	t.Parallel()
	n := serving(t, "gpus 1", "call cuLaunchKernel hang")
	go func() { _, _ = n.Client().Selftest(t.Context(), api.SelftestRequest{}, nil) }()
	n.AwaitCall("cuLaunchKernel")
	n.SetScenario("gpus 1", "call nvml* hang")
	n.AwaitSample(0, "ages", func(s api.Sample) bool { return s.AgeSeconds > 0.5 })
	n.StopDaemon(syscall.SIGTERM)
	simtest.Eventually(n.T, "no process holds the GPU", func() bool { return len(holders(n)) == 0 })
}
