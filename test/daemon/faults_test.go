package daemon

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// makeUnkillable holds a process at the start of its exit, with its files still open,
// as a wedged driver would. It lets go when release is called.
func (m *machine) makeUnkillable(pid int) (release func()) {
	traced, done := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the end of this thread ends the tracing
		if unix.Gettid() == unix.Getpid() {
			traced <- errMainThread
			<-m.t.Context().Done()
			return
		}
		_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(pid), 0, unix.PTRACE_O_TRACEEXIT, 0, 0)
		traced <- errno
		<-done
	}()
	release = sync.OnceFunc(func() { close(done) })
	m.t.Cleanup(release)
	switch err := <-traced; {
	case errors.Is(err, errMainThread):
		return m.makeUnkillable(pid)
	case !errors.Is(err, syscall.Errno(0)):
		m.t.Skip("needs ptrace:", err)
	}
	return release
}

var errMainThread = errors.New("the main thread never ends")

func TestHungGPUHidesNoOtherAndIsNotRetriedWhileItsSensorLives(t *testing.T) {
	m := serving(t, "gpus 3")
	sensor := m.awaitCaller("nvmlInit")
	m.stage("gpus 3", "call nvmlDeviceGetTemperature gpu=1 hang")
	m.awaitSample(1, "ages", func(s api.Sample) bool { return s.AgeSeconds > 3 })
	m.awaitFresh(0)
	m.awaitFresh(2)
	release := m.makeUnkillable(sensor)

	hung := m.awaitProblem(1, api.ReasonGPUHung)
	if !strings.Contains(hung.Problem.Message, "nvmlDeviceGetTemperature") || hung.AgeSeconds < 20 || hung.UUID == "" || !hung.TemperatureCelsius.Valid {
		t.Errorf("the hung GPU lacks its call, its age or its last values: %+v", hung)
	}
	m.Expect(1, "0, 41\n1, [Unknown Error]\n2, 41\n", "query", "--fields", "index,temperature.gpu")

	m.stage("gpus 3")
	m.awaitSample(1, "names its stuck sensor", func(s api.Sample) bool {
		return s.Problem != nil && strings.Contains(s.Problem.Message, fmt.Sprint("process ", sensor))
	})
	report, err := m.client.Selftest(t.Context(), api.SelftestRequest{Only: []string{"reduce"}}, nil)
	simtest.Check(t, err)
	simtest.Equal(t, "gpu 0", report.GPUs[0].Verdict, api.Healthy)
	simtest.Equal(t, "gpu 1", report.GPUs[1].Reason, api.ReasonGPUHung)
	simtest.Equal(t, "sensors that opened gpu 1", len(m.Calls("nvmlDeviceGetHandleByIndex_v2 gpu=1")), 1)

	release()
	m.awaitFresh(1)
}

func TestPauseNamesAChildThatCannotBeEnded(t *testing.T) {
	m := newMachine(t, "gpus 1", "call cuLaunchKernel hang")
	m.serve()
	m.Background(m.Command("selftest"))
	child := m.awaitCaller("cuLaunchKernel")
	release := m.makeUnkillable(child)
	m.Expect(3, fmt.Sprintf("gpud (pid %d) could not be ended", child), "pause")
	release()
	m.Expect(0, "Paused", "pause")
}

func TestCrashedSensorIsReplacedAndLoggedOnce(t *testing.T) {
	m := serving(t)
	m.stage("call nvmlDeviceGetPowerUsage gpu=2 crash")
	m.awaitProblem(2, api.ReasonCrashed)
	m.awaitFresh(3)
	simtest.Eventually(m.t, "it has been tried twice more", func() bool { return len(m.Calls("nvmlDeviceGetHandleByIndex_v2 gpu=2")) >= 3 })
	m.stage()
	m.awaitFresh(2)
	simtest.Equal(t, "log lines", strings.Count(m.Read("gpud.log"), "cannot read a GPU"), 1)
}

func TestLostGPUKeepsItsIdentityAndReturnsAfterAReset(t *testing.T) {
	m := serving(t)
	before, err := m.client.GPU(t.Context(), "2")
	simtest.Check(t, err)
	m.stage("call nvmlDevice* gpu=2 return=15")
	m.awaitProblem(2, api.ReasonGPULost)
	simtest.Eventually(m.t, "a fresh sensor has tried", func() bool { return len(m.Calls("nvmlDeviceGetHandleByIndex_v2 gpu=2")) >= 2 })
	m.awaitFresh(3)
	m.Expect(1, string(before.UUID)+", [GPU is lost]", "query", "--fields", "uuid,memory.free")
	m.Expect(1, "the GPU is lost", "list")
	m.stage()
	m.awaitFresh(2)
}

func TestDriverIsPickedUpLater(t *testing.T) {
	m := newMachine(t, "call nvmlInit_v2 return=9")
	m.serve()
	simtest.Equal(t, "problem", m.await(api.DaemonWaiting).Problem.Code, api.ReasonNoDriver)
	m.Expect(3, "module is not loaded", "query")
	simtest.Eventually(m.t, "it has tried again", func() bool { return len(m.Calls("nvmlInit")) >= 3 })
	m.stage()
	m.awaitFresh(0)
	simtest.Equal(t, "log lines", strings.Count(m.Read("gpud.log"), `"code":"no_driver"`), 1)
}

func TestBrokenCUDALeavesWhatNVMLKnows(t *testing.T) {
	m := serving(t, "call cuInit return=802")
	gpu, err := m.client.GPU(t.Context(), "0")
	simtest.Check(t, err)
	simtest.Equal(t, "sm_count", gpu.Unavailable["sm_count"], api.Failed)
	simtest.Equal(t, "sm_arch", gpu.SMArch, api.Some(90))
	m.stage()
	simtest.Eventually(m.t, "CUDA is asked again", func() bool {
		gpu, _ = m.client.GPU(t.Context(), "0")
		return gpu.SMCount == api.Some(4)
	})
}

func TestStopLeavesNoChildEvenIfHung(t *testing.T) {
	m := serving(t, "gpus 1", "call cuLaunchKernel hang")
	go func() { _, _ = m.client.Selftest(t.Context(), api.SelftestRequest{}, nil) }()
	m.awaitCaller("cuLaunchKernel")
	m.stage("gpus 1", "call nvml* hang")
	m.awaitSample(0, "ages", func(s api.Sample) bool { return s.AgeSeconds > 0.5 })
	m.stop()
	simtest.Eventually(m.t, "no process holds the GPU", func() bool { return len(m.holders()) == 0 })
}
