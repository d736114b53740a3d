package flight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/simtest"
)

func TestAnIntervalKeepsExtremesAndRises(t *testing.T) {
	n := newNode(t, 1)
	s, i := &n.gpus[0].Sample, 0
	n.run(2, func() {
		s.PowerWatts = api.Some([]float64{100, 700.04, 100, math.NaN(), 100, 90, 90, 90, 90, 90}[i])
		s.PCIeReplays = api.Some([]uint64{150, 150, 157, 0, 2, 5, 5, 5, 5, 5}[i]) // with a reset
		s.Throttling = api.Some([]string{})
		if i == 1 {
			s.Throttling.Value = []string{"power_cap"}
		}
		n.add(n.latest, n.now) // the sensor publishes old samples again
		i++
	})
	intervals, _ := n.recorded()
	show := func(in Interval) string {
		g := in.GPUs[0]
		return fmt.Sprint(g.Samples, g.Readings["power_watts"], g.Counters["pcie_replays"], g.Throttling, g.Readings["fan_percent"])
	}
	simtest.Equal(t, "the first", show(intervals[0]), "5 [100 250 700] [2 9] [power_cap] []")
	simtest.Equal(t, "the second", show(intervals[1]), "5 [90] [5 3] [] []")
	simtest.Equal(t, "both", show(Merge(intervals...)), "10 [90 170 700] [5 12] [power_cap] []")

	n.restart("first")
	s.PCIeReplays = api.Some[uint64](105)
	n.run(1, nil)
	intervals, _ = n.recorded()
	simtest.Equal(t, "the rise, with one while no daemon ran", Merge(intervals...).GPUs[0].Counters["pcie_replays"].Rise(), 112)
}

func TestEveryReadingIsRecorded(t *testing.T) {
	n := newNode(t, 1)
	randomize(&n.gpus[0].Sample, rand.New(rand.NewPCG(1, 1)), func(*nvml.Reading) bool { return true })
	n.run(1, nil)
	intervals, _ := n.recorded()
	g := intervals[0].GPUs[0]
	keys := slices.Concat(slices.Collect(maps.Keys(g.Readings)), slices.Collect(maps.Keys(g.Counters)))
	if g.Throttling != nil {
		keys = append(keys, "throttling")
	}
	for _, r := range nvml.Readings() {
		if !slices.ContainsFunc(keys, func(key string) bool { return key == r.Key || strings.HasPrefix(key, r.Key+".") }) {
			t.Errorf("%s is not recorded: give addList a case for its type", r.Key)
		}
	}
}

func TestCardsAreToldApartAndALostOneHasNoReadings(t *testing.T) {
	n := newNode(t, 2)
	n.gpus[0].Sample.PCIeReplays = api.Some[uint64](1)
	n.gpus[1].Sample.PowerWatts = api.Some(300.0)
	n.run(1, nil)
	n.gpus[0].UUID = "GPU-another"
	n.gpus[0].Sample.PCIeReplays = api.Some[uint64](900)
	n.gpus[1].Sample.Problem = &api.Problem{Code: api.ReasonGPULost}
	n.run(2, nil)
	intervals, _ := n.recorded()
	all := Merge(intervals...).GPUs
	if len(all) != 3 || all[1].UUID != "GPU-another" || all[0].Counters["pcie_replays"].Rise()+all[1].Counters["pcie_replays"].Rise() != 0 {
		t.Errorf("%+v", all)
	}
	if last := intervals[2].GPUs; len(last) != 2 || last[1].Problem != api.ReasonGPULost || last[1].Readings != nil {
		t.Errorf("%+v", last)
	}
}

func TestProcessesAreFollowed(t *testing.T) {
	n := newNode(t, 1)
	use := func(processes ...api.Process) { n.gpus[0].Sample.Processes = api.Some(processes) }
	first := api.Process{PID: 7, Name: "python", Owner: api.Owner{User: "alice"}, Started: epoch, MemoryBytes: api.Some[uint64](9)}
	use(first)
	n.run(5, nil)
	n.restart("first")
	n.run(1, nil)
	use(api.Process{PID: 7, MemoryBytes: api.Some[uint64](1)}) // it is ending
	n.poll()
	n.gpus[0].Sample.Processes = api.Optional[[]api.Process]{} // the driver fails to list it
	n.poll()
	use(api.Process{PID: 7, Name: "other", Started: n.now})
	n.poll()
	n.restart("second")
	n.poll()
	processes, _ := Open(n.dir).Activity(epoch, n.now)
	var got []string
	for _, p := range processes {
		got = append(got, fmt.Sprintf("%s %s %d %v-%v %v", p.Name, p.User, p.MemoryBytes.Value, p.FirstSeen.Sub(epoch), p.LastSeen.Sub(epoch), p.Ended))
	}
	simtest.Equal(t, "stays", strings.Join(got, "; "), "python alice 9 2s-1m2s true; other  0 1m6s-1m6s false; other  0 1m8s-1m8s false")
}

// counting returns a record whose intervals have the power 1, 2 and so on.
func counting(t testing.TB, steps int) (*node, []byte) {
	n := newNode(t, 1)
	n.run(steps, func() { n.gpus[0].Sample.PowerWatts = api.Some(float64(n.steps + 1)) })
	data, err := os.ReadFile(n.files(fine)[0].path())
	simtest.Check(t, err)
	return n, data
}

func TestDamageCostsOneMemberAndGivesNoWrongValue(t *testing.T) {
	n, whole := counting(t, 3*stepsPerSync)
	path := n.files(fine)[0].path()
	read := func(data []byte) (int, Gaps) {
		simtest.Check(t, os.WriteFile(path, data, 0o644))
		intervals, gaps := n.recorded()
		for _, in := range intervals {
			simtest.Equal(t, "a value", in.GPUs[0].Readings["power_watts"].Mean(), float64(in.End.Sub(epoch)/Step))
		}
		return len(intervals), gaps
	}
	last := 0
	for size := 0; size <= len(whole); size += 3 {
		count, _ := read(whole[:size])
		if count < last {
			t.Fatalf("%d bytes gave %d intervals, and fewer gave %d", size, count, last)
		}
		last = count
		if padded, _ := read(append(whole[:size:size], make([]byte, 100)...)); padded < count-stepsPerSync {
			t.Fatalf("%d bytes and then zeros gave %d intervals of %d", size, padded, count)
		}
	}
	simtest.Equal(t, "intervals with no checksum yet", last, 3*stepsPerSync)
	for place := 0; place < len(whole)*2/3; place += 3 {
		flipped := slices.Clone(whole)
		flipped[place] ^= 1 << (place % 8)
		if count, gaps := read(flipped); count < 2*stepsPerSync || count < 3*stepsPerSync && !gaps.Damaged {
			t.Fatalf("a wrong bit in byte %d left %d intervals, with %+v", place, count, gaps)
		}
	}
}

func TestADayIsKeptFinelyAndAWeekCoarsely(t *testing.T) {
	n := newNode(t, 1)
	for hour := range 7*24 + 5 {
		n.gpus[0].Sample.PowerWatts = api.Some(float64(hour))
		n.run(1, nil)
		n.gpus[0].Sample.PowerWatts = api.Some(900.0)
		n.run(1, nil)
		n.skip(time.Hour - 2*Step)
	}
	intervals, gaps := n.recorded()
	simtest.Equal(t, "gaps", gaps, Gaps{})
	if age := n.now.Sub(intervals[0].Start); age < week || age > week+4*time.Hour {
		t.Errorf("the oldest is %v old", age)
	}
	for _, in := range intervals {
		power, age := in.GPUs[0].Readings["power_watts"], n.now.Sub(in.Start)
		isCoarse := power.Min() == float64(in.Start.Sub(epoch)/time.Hour) && power.Max() == 900 && in.GPUs[0].Samples == 10
		if age <= day && isCoarse || age > day+3*time.Hour && !isCoarse {
			t.Errorf("at an age of %v: %+v", age, in)
		}
	}
}

func TestJumpsOfTheClockLoseNothing(t *testing.T) {
	n := newNode(t, 1)
	for i, jump := range []time.Duration{0, 20 * 365 * day, time.Hour, -20*365*day - time.Hour - 4*Step} {
		n.skip(jump)
		n.gpus[0].Sample.PowerWatts = api.Some(float64(i))
		n.run(2-min(i, 1), nil)
	}
	intervals, gaps := n.recorded()
	var got []float64
	for _, in := range intervals {
		got = append(got, in.GPUs[0].Readings["power_watts"].Mean())
	}
	simtest.Equal(t, "the record, in which the last took the place of the first", fmt.Sprint(got), "[3 0 1 2]")
	simtest.Equal(t, "gaps", gaps, Gaps{Repeated: true})
}

func TestTheBudgetHolds(t *testing.T) {
	n, _ := counting(t, 1)
	n.close()
	first := n.files(fine)[0]
	grow := func(f file) {
		out, err := os.OpenFile(f.path(), os.O_WRONLY|os.O_CREATE, 0o644)
		simtest.Check(t, err)
		simtest.Check(t, errors.Join(out.Truncate(990_000), out.Close()))
	}
	for i := range 120 {
		grow(file{first.dir, 2 + i, epoch, []kind{coarse, coarse, coarse, owners, fine}[i%5]})
	}
	simtest.Check(t, os.WriteFile(first.dir+"/notes.txt", nil, 0o644))
	n.run(1, nil)
	var total int64
	files, _ := listFiles(first.dir)
	for _, f := range files {
		total += sizeOf(f)
	}
	_, err := os.Stat(first.dir + "/notes.txt")
	if total > 59e6+blockSize || total < 56e6 || len(n.files(owners)) != entryShares || len(n.files(fine)) < leastFineShares/2 || err != nil {
		t.Errorf("%d bytes, %d files of owners, %d fine ones; a stranger's file: %v", total, len(n.files(owners)), len(n.files(fine)), err)
	}
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	n := newNode(t, 1)
	simtest.Check(t, n.append(fine, epoch, map[string]any{"format": format + 1, "gpus": "new"}))
	n.restart("first")
	for range 28 {
		n.skip(time.Hour)
		n.run(1, nil)
	}
	intervals, gaps := n.recorded()
	if len(intervals) != 28 || gaps != (Gaps{OtherFormat: true}) || n.files(fine)[0].number != 1 || n.files(coarse) == nil {
		t.Errorf("%d intervals, %+v, %v", len(intervals), gaps, n.files(fine)[0])
	}
}

func TestRecordingGoesOnAfterTheFolderIsRemoved(t *testing.T) {
	n, _ := counting(t, 1)
	simtest.Check(t, os.RemoveAll(Dir(n.dir)))
	n.run(stepsPerSync, nil)
	intervals, _ := n.recorded()
	simtest.Equal(t, "intervals", len(intervals), 1)
}

func TestASlowOrFullDiskHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told, written, synced atomic.Int64
		var isFull atomic.Bool
		disk := make(chan struct{})
		r := NewRecorder("state", func(string) { told.Add(1) })
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go r.run(ctx, func(b *batch, now time.Time) error {
			<-disk
			if isFull.Load() {
				return syscall.ENOSPC
			}
			written.Add(int64(len(b.intervals)))
			if b.mustSync {
				synced.Store(now.Unix())
			}
			return nil
		})
		pass := func(d time.Duration) {
			for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(2 * time.Second) {
				process := api.Process{PID: int(time.Now().Unix())}
				r.Add(sensor.ReadingsOf([]sensor.Card{{Sample: api.Sample{Time: time.Now(), Processes: api.Some([]api.Process{process})}}}))
				r.AddEvents(make([]api.Event, 1))
			}
			synctest.Wait()
		}
		pass(30 * time.Minute)
		simtest.Holds(t, r.Problem(), "does not keep up")
		simtest.Equal(t, "queued", [3]int{len(r.queued.intervals), len(r.queued.processes), len(r.queued.events)}, [3]int{intervalRoom, processRoom, eventRoom})
		close(disk)
		for range 20 {
			pass(Step)
			if since := time.Now().Unix() - synced.Load(); since >= 60 || r.Problem() != "" {
				t.Errorf("synced %d s ago: %s", since, r.Problem())
			}
		}
		simtest.Equal(t, "written", written.Load(), intervalRoom+20)
		isFull.Store(true)
		pass(time.Minute)
		simtest.Holds(t, r.Problem(), "no space left")
		isFull.Store(false)
		pass(Step)
		simtest.Equal(t, "the problem", r.Problem(), "")
		simtest.Equal(t, "written, with what had waited", written.Load(), intervalRoom+20+7)
		simtest.Equal(t, "times told", told.Load(), 2)
	})
}
