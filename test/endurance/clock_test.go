package endurance

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/simtest"
)

const year = 365 * 24 * time.Hour

// ownClock gives gpud's processes a wall clock of their own, and returns a way to set it apart from the machine's.
func ownClock(n *simtest.Node) (set func(time.Duration)) {
	if out, err := exec.Command("cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", n.Path("clock.so"), "testdata/clock.c").CombinedOutput(); err != nil {
		n.T.Fatalf("%v\n%s", err, out)
	}
	file, err := os.Create(n.Path("shift"))
	simtest.Check(n.T, err)
	n.T.Cleanup(func() { _ = file.Close() })
	n.Env = append(n.Env, "LD_PRELOAD="+n.Path("clock.so"), "CLOCK_SHIFT="+file.Name())
	set = func(shift time.Duration) {
		_, err := file.WriteAt(binary.NativeEndian.AppendUint64(nil, uint64(shift/time.Second)), 0)
		simtest.Check(n.T, err)
	}
	set(0)
	return set
}

func TestClockJumpsChangeNoVerdictAndWipeNoHistory(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 4")
	setClock := ownClock(n)
	n.Serve()
	n.Printk(simtest.Xid(0, 92))
	awaitCodes(n, api.Degraded, "xid_92")
	changes := len(n.Events(api.EventVerdictChanged))
	for i, shift := range []time.Duration{year, -year, time.Hour, 0} {
		setClock(shift)
		simtest.Equal(t, "the verdict", n.Health().Verdict, api.Degraded)
		n.AwaitPolls(3)
		if s := n.Sample(0); (time.Until(s.Time)-shift).Abs() > time.Minute || s.AgeSeconds > 60 {
			t.Fatalf("with the clock %v ahead, a sample is of %v, and %v s old", shift, s.Time, s.AgeSeconds)
		}
		n.Record(reportOf(n, api.Healthy))
		simtest.Equal(t, "self-tests in the history", len(n.Events(api.EventSelftest)), i+1)
	}
	n.StopDaemon(syscall.SIGTERM)
	setClock(year)
	n.Serve()
	n.Record(reportOf(n, api.Healthy))
	simtest.Equal(t, "changes of verdict", len(n.Events(api.EventVerdictChanged)), changes)
	simtest.Equal(t, "Xids in the history", len(n.Events(api.EventXid)), 1)
}

func TestClockJumpsHideNoSilence(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	setClock := ownClock(n)
	n.Serve()
	n.SetScenario("gpus 1", "call nvmlDeviceGetCount* hang")
	simtest.Eventually(t, "the sample ages", func() bool { return n.Sample(0).AgeSeconds > 1 })
	for _, shift := range []time.Duration{-year, year} {
		setClock(shift)
		if age := n.Sample(0).AgeSeconds; age < 1 || age > 120 {
			t.Errorf("with the clock %v ahead, the sample is %v s old", shift, age)
		}
	}
}

func TestClockJumpsNeitherEndNorProlongAPause(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	setClock := ownClock(n)
	n.Serve()
	n.Expect(0, "Paused", "pause", "--for", "1h")
	setClock(year)
	n.Expect(3, "paused", "selftest")
	n.Expect(0, "", "resume")
	_, err := n.Client().Pause(t.Context(), 2*time.Second)
	if errcode.Of(err) != api.ReasonInterrupted { // on a slow machine it may be over already
		simtest.Check(t, err)
	}
	setClock(0)
	awaitCodes(n, api.Healthy)
}

func TestClockSetBackHidesNoLaterResult(t *testing.T) {
	t.Parallel()
	n := newNode(t, "gpus 1")
	setClock := ownClock(n)
	setClock(year)
	n.Serve()
	passed := reportOf(n, api.Healthy)
	passed.Time = passed.Time.Add(year)
	n.Record(passed)
	n.StopDaemon(syscall.SIGTERM)

	setClock(0)
	n.Serve()
	failed := reportOf(n, api.Unhealthy)
	failed.Time = failed.Time.Add(-time.Hour)
	n.Record(failed)
	simtest.Equal(t, "hours since the test", int(n.Health().GPUs[0].SelftestAgeSeconds.Value+60)/3600, 1)
	_, series := simtest.Ask(simtest.HTTPClient(n.Dial), "GET", "/metrics", "")
	simtest.Holds(t, series, fmt.Sprintf(`gpud_gpu_selftest_verdict{gpu="0",uuid=%q,verdict="unhealthy"} 1`, failed.GPUs[0].UUID))
}
