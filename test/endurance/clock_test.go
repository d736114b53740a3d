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
func (m *machine) ownClock() (set func(time.Duration)) {
	if out, err := exec.Command("cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", m.Path("clock.so"), "testdata/clock.c").CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, out)
	}
	file, err := os.Create(m.Path("shift"))
	simtest.Check(m.t, err)
	m.t.Cleanup(func() { _ = file.Close() })
	m.Env = append(m.Env, "LD_PRELOAD="+m.Path("clock.so"), "CLOCK_SHIFT="+file.Name())
	set = func(shift time.Duration) {
		_, err := file.WriteAt(binary.NativeEndian.AppendUint64(nil, uint64(shift/time.Second)), 0)
		simtest.Check(m.t, err)
	}
	set(0)
	return set
}

func TestClockJumpsChangeNoVerdictAndWipeNoHistory(t *testing.T) {
	m := newMachine(t, "gpus 4")
	setClock := m.ownClock()
	m.serve()
	m.Printk(simtest.Xid(0, 92))
	m.await(api.Degraded, "xid_92")
	changes := len(m.eventsOf(api.EventVerdictChanged))
	for i, shift := range []time.Duration{year, -year, time.Hour, 0} {
		setClock(shift)
		simtest.Equal(t, "the verdict", m.health().Verdict, api.Degraded)
		m.awaitPolls(3)
		if s := m.sample(); (time.Until(s.Time)-shift).Abs() > time.Minute || s.AgeSeconds > 60 {
			t.Fatalf("with the clock %v ahead, a sample is of %v, and %v s old", shift, s.Time, s.AgeSeconds)
		}
		m.record(m.report(api.Healthy))
		simtest.Equal(t, "self-tests in the history", len(m.eventsOf(api.EventSelftest)), i+1)
	}
	m.end(syscall.SIGTERM)
	setClock(year)
	m.serve()
	m.record(m.report(api.Healthy))
	simtest.Equal(t, "changes of verdict", len(m.eventsOf(api.EventVerdictChanged)), changes)
	simtest.Equal(t, "Xids in the history", len(m.eventsOf(api.EventXid)), 1)
}

func TestClockJumpsHideNoSilence(t *testing.T) {
	m := newMachine(t, "gpus 1")
	setClock := m.ownClock()
	m.serve()
	m.stage("gpus 1", "call nvmlDeviceGetCount* hang")
	simtest.Eventually(t, "the sample ages", func() bool { return m.sample().AgeSeconds > 1 })
	for _, shift := range []time.Duration{-year, year} {
		setClock(shift)
		if age := m.sample().AgeSeconds; age < 1 || age > 120 {
			t.Errorf("with the clock %v ahead, the sample is %v s old", shift, age)
		}
	}
}

func TestClockJumpsNeitherEndNorProlongAPause(t *testing.T) {
	m := newMachine(t, "gpus 1")
	setClock := m.ownClock()
	m.serve()
	m.Expect(0, "Paused", "pause", "--for", "1h")
	setClock(year)
	m.Expect(3, "paused", "selftest")
	m.Expect(0, "", "resume")
	_, err := m.client.Pause(t.Context(), 2*time.Second)
	if errcode.Of(err) != api.ReasonInterrupted { // on a slow machine it may be over already
		simtest.Check(t, err)
	}
	setClock(0)
	m.await(api.Healthy)
}

func TestClockSetBackHidesNoLaterResult(t *testing.T) {
	m := newMachine(t, "gpus 1")
	setClock := m.ownClock()
	setClock(year)
	m.serve()
	passed := m.report(api.Healthy)
	passed.Time = passed.Time.Add(year)
	m.record(passed)
	m.end(syscall.SIGTERM)

	setClock(0)
	m.serve()
	failed := m.report(api.Unhealthy)
	failed.Time = failed.Time.Add(-time.Hour)
	m.record(failed)
	simtest.Equal(t, "hours since the test", int(m.health().GPUs[0].SelftestAgeSeconds.Value+60)/3600, 1)
	_, series := ask(httpClient(m.dial), "GET", "/metrics", "")
	simtest.Holds(t, series, fmt.Sprintf(`gpud_gpu_selftest_verdict{gpu="0",uuid=%q,verdict="unhealthy"} 1`, failed.GPUs[0].UUID))
}
