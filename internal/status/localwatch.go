package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status/local"
	"github.com/gpud/gpud/internal/worker/limits"
)

// The kernel log and the PCI bus cost more to read than a sample does.
const (
	intervalsPerCheck = 3
	hostEvery         = time.Minute
)

// sensed is what a sensor has given so far.
type sensed struct {
	first, latest *sensor.Readings
	// earlier holds samples from a moment before the latest, by which to tell whether a slowdown has lasted.
	// Those in waiting take their place once they are old enough.
	earlier, waiting []api.Sample
	waitingSince     time.Time
}

// A localWatch keeps a sensor running, and repeats the local check on its readings.
type localWatch struct {
	source   Source
	interval time.Duration
	// news is signalled when the sensor's list of GPUs changes, as it does with the first readings.
	news chan struct{}
	// stopSensor is nil unless the sensor runs.
	stopSensor func()

	mutex sync.Mutex
	seen  sensed

	// check is the last one, judged its readings, and status what came of it.
	judged            sensor.Readings
	check             local.Check
	status            Status
	checked, hostRead time.Time
}

func newLocalWatch(source Source, interval time.Duration) *localWatch {
	return &localWatch{source: source, interval: interval, news: make(chan struct{}, 1)}
}

func (w *localWatch) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	moment := limits.Of(ctx).Retry
	receive := func(readings sensor.Readings) { w.receive(readings, moment) }
	watching.Go(func() { sensor.Watch(ctx, w.interval, receive, func([]api.Event) {}) })
	w.stopSensor = func() {
		cancel()
		watching.Wait()
	}
}

func (w *localWatch) isRunning() bool {
	return w.stopSensor != nil
}

func (w *localWatch) stop() {
	if w.isRunning() {
		w.stopSensor()
		w.stopSensor = nil
		w.seen = sensed{}
		w.checked = time.Time{}
	}
}

func (w *localWatch) receive(readings sensor.Readings, moment time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s := &w.seen
	if s.latest == nil || s.latest.Revision != readings.Revision {
		select {
		case w.news <- struct{}{}:
		default:
		}
	}
	if s.first == nil {
		s.first = &readings
	}
	s.latest = &readings
	if time.Since(s.waitingSince) >= moment {
		s.earlier = s.waiting
		s.waiting = readings.Samples
		s.waitingSince = time.Now()
	}
}

// next returns the state, given what asking the daemon came to. It is not ok until the sensor has readings.
func (w *localWatch) next(ctx context.Context, asked Status, paused *api.Problem) (_ Live, ok bool) {
	seen := w.read(ctx, paused)
	latest := seen.latest
	if latest == nil {
		return Live{}, false
	}
	was := w.judged
	hasChanged := w.checked.IsZero() || latest.Revision != was.Revision || errcode.Of(latest.Problem) != errcode.Of(was.Problem)
	if hasChanged || asked.Origin != w.status.Origin || time.Since(w.checked) >= intervalsPerCheck*w.interval {
		w.judge(ctx, asked, seen, hasChanged)
	}
	live := Live{Status: w.status, PollInterval: w.interval, IsSettled: w.isSettled(seen)}
	live.Samples = aged(latest.Samples)
	live.NotWatched = slices.Clone(live.NotWatched)
	Complete(&live.Health)
	return live, true
}

// read lets go of the driver for a pause, and takes it up again afterwards.
func (w *localWatch) read(ctx context.Context, paused *api.Problem) sensed {
	if paused != nil {
		w.stop()
		return sensed{latest: &sensor.Readings{Problem: paused}}
	}
	if !w.isRunning() {
		w.start(ctx)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.seen
}

func (w *localWatch) judge(ctx context.Context, st Status, seen sensed, hasChanged bool) {
	readings := *seen.latest
	c := &w.check
	c.Settings = w.source.Settings
	c.Readings = forCheck(readings)
	c.DriverChecked = readings.Problem == nil
	c.DriverProblem = readings.CUDAProblem
	if hasChanged || time.Since(w.hostRead) > hostEvery {
		c.Host = w.source.readHost()
		c.Network = w.source.readNetwork(ctx, c.Host.Snapshot.Hardware)
		w.hostRead = time.Now()
	} else {
		c.Host.Reload(c.Settings)
	}
	c.Later = notAmong(seen.earlier, readings.Samples)
	st.finishLocal(*c)
	w.judged = readings
	w.status = st
	w.checked = time.Now()
}

func (w *localWatch) isSettled(seen sensed) bool {
	latest := seen.latest
	if latest.Problem != nil {
		return true
	}
	if errcode.Of(latest.CUDAProblem) == api.ReasonStarting || health.NeedsLaterSample(w.check.Readings.Samples) && len(w.check.Later) == 0 {
		return false
	}
	return !slices.ContainsFunc(latest.Samples, func(s api.Sample) bool {
		if s.Problem != nil {
			return s.Problem.Code == api.ReasonTimeout
		}
		return isAmong(s, seen.first.Samples)
	})
}

// notAmong leaves out the samples of a card that has given no other since.
func notAmong(samples, others []api.Sample) []api.Sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s api.Sample) bool { return isAmong(s, others) })
}

func isAmong(sample api.Sample, others []api.Sample) bool {
	return slices.ContainsFunc(others, func(s api.Sample) bool { return s.UUID == sample.UUID && s.Time.Equal(sample.Time) })
}
