// Package daemon is "gpud serve". It keeps what the sensors last said, and answers
// from that on a unix socket and, for metrics alone, on a TCP port if one is set.
// It never calls the driver.
package daemon

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/config"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status/flight"
	"github.com/gpud/gpud/internal/version"
	"github.com/gpud/gpud/internal/worker/limits"
	"github.com/gpud/gpud/internal/worker/pause"
	"github.com/gpud/gpud/internal/workload/checks"
)

const (
	// At each tick the daemon notices a pause that has run out, or that it was not told of.
	tick = time.Second
	// stopLimit is how long tests get to end in good order. Any child left dies with the process.
	stopLimit = time.Second
)

type daemon struct {
	log      *zap.Logger
	logLevel zap.AtomicLevel
	flags    config.Flags
	limits   limits.Limits
	settings atomic.Pointer[config.Settings]
	// cache is never nil. Readers take no lock.
	cache    atomic.Pointer[cache]
	lastTick atomic.Pointer[time.Time]
	tests    testQueue
	tracker  *tracker
	recorder *flight.Recorder
	schedule schedule
	// scheduling ends once no scheduled test runs, or will.
	scheduling sync.WaitGroup
	// changes holds those that on_verdict_change has yet to be given.
	changes chan api.VerdictChanges
	// driverChecks asks for the driver to be checked now.
	driverChecks chan struct{}
	// awaitedDriverChecks does too, and takes a channel to close when the result is known.
	awaitedDriverChecks chan chan struct{}

	// ctx ends when the daemon is told to stop.
	ctx context.Context
	// watchMutex guards the fields below it.
	watchMutex sync.Mutex
	// stopWatching is nil while paused.
	stopWatching func()
	interval     time.Duration
}

// Serve runs the daemon until ctx ends.
func Serve(ctx context.Context, flags config.Flags) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	signal.Ignore(syscall.SIGPIPE) // a closed log must not end the daemon

	settings, err := config.Load(flags)
	if err != nil {
		return err
	}
	listener, release, err := listen(settings.Socket.Path)
	if err != nil {
		return err
	}
	defer release()
	var metricsPort *port
	if address := settings.MetricsAddress.Address; address != "" {
		metricsPort, err = openPort(address)
		if err != nil {
			return err
		}
	}
	socket := listener.Addr().String()
	ctx = pause.WithSocket(ctx, socket) // under systemd, it need not be the one in the settings

	logLevel := zap.NewAtomicLevelAt(settings.LogLevel.Level)
	log := newLogger(os.Stderr, logLevel)
	log.Info("listening", zap.String("socket", socket), zap.String("version", version.String()))
	d := start(ctx, flags, &settings, log, logLevel)
	finishRecording := d.startRecording()
	defer finishRecording()

	server := &http.Server{
		Handler: d.handler(d.routes(), "Try /v1/gpus, or see openapi.json."), ErrorLog: zap.NewStdLog(d.log), ConnContext: withPeer,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: d.limits.Transfer, WriteTimeout: 2 * d.limits.Transfer, IdleTimeout: idleLimit,
	}
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(newLimitedListener(listener, d)) }()
	if metricsPort != nil {
		d.log.Info("serving metrics", zap.Stringer("address", metricsPort.Addr()))
		exporter := d.portServer()
		defer func() { _ = exporter.Close() }() // no caller on the network may delay a stop
		go func() { failed <- exporter.Serve(metricsPort) }()
	}
	d.notify(systemd.SdNotifyReady)
	go d.feedWatchdog(ctx, socket)

	return d.run(server, hangups, failed)
}

// start opens the history, and starts all but the servers and the main loop.
func start(ctx context.Context, flags config.Flags, settings *config.Settings, log *zap.Logger, logLevel zap.AtomicLevel) *daemon {
	d := &daemon{
		flags: flags, limits: limits.Of(ctx), ctx: ctx, log: log, logLevel: logLevel, tests: newTestQueue(),
		schedule: schedule{cards: map[api.UUID]*cardTimes{}, retests: map[api.UUID]checks.Plan{}},
		changes:  make(chan api.VerdictChanges, hookRoom), driverChecks: make(chan struct{}, 1), awaitedDriverChecks: make(chan chan struct{}),
	}
	d.settings.Store(settings)
	d.cache.Store(&cache{})
	d.recorder = newRecorder(settings.StateDir.Path, log)
	d.tracker = newTracker(d)
	d.reconcile()
	for _, loop := range []func(context.Context){d.tracker.run, d.tracker.followLog, d.checkDriver, d.runHooks} {
		go loop(ctx)
	}
	d.scheduling.Go(func() { d.runSchedule(ctx) })
	return d
}

// run is the main loop. It stops the server at its end.
func (d *daemon) run(server *http.Server, hangups <-chan os.Signal, failed <-chan error) error {
	for {
		select {
		case <-awake.NextTick(tick):
			d.reconcile()
		case <-hangups:
			d.reload()
		case err := <-failed:
			return err
		case <-d.ctx.Done():
			d.log.Info("stopping")
			d.notify(systemd.SdNotifyStopping)
			grace, cancel := awake.WithTimeout(context.Background(), stopLimit)
			_ = server.Shutdown(grace) // what is left goes with the process
			go func() {
				d.scheduling.Wait()
				d.tracker.close()
				cancel()
			}()
			<-grace.Done()
			return nil
		}
	}
}

// reconcile starts, stops or restarts the sensors, as the pause and the settings ask.
func (d *daemon) reconcile() {
	d.watchMutex.Lock()
	defer d.watchMutex.Unlock()
	d.lastTick.Store(new(time.Now()))
	paused := pause.Problem(d.ctx)
	interval := d.settings.Load().PollInterval.Duration
	if d.stopWatching != nil && (paused != nil || interval != d.interval) {
		d.stopWatching()
		d.stopWatching = nil
	}
	switch was := d.cache.Load(); {
	case paused != nil:
		if was.Problem == nil || *was.Problem != *paused || was.GPUs != nil {
			d.onReadings(sensor.Readings{Problem: paused})
		}
	case d.stopWatching == nil:
		if was.GPUs == nil {
			d.onReadings(sensor.Readings{Problem: errStarting})
		}
		d.startWatching(interval)
	}
}

var errStarting = &api.Problem{Code: api.ReasonStarting, Message: "the daemon has yet to read the GPUs. Ask again in a moment."}

func (d *daemon) startWatching(interval time.Duration) {
	ctx, cancel := context.WithCancel(d.ctx)
	var watching sync.WaitGroup
	watching.Go(func() { sensor.Watch(ctx, interval, d.onReadings, d.onNVMLXids) })
	d.interval = interval
	d.stopWatching = func() {
		cancel()
		watching.Wait() // no child can hold this up: one that will not die is abandoned
		unnumbered := *d.cache.Load()
		unnumbered.Revision = 0 // the next watch numbers its lists afresh
		d.cache.Store(&unnumbered)
	}
}

// onReadings takes each sample and each change of state, one at a time. It must not block.
func (d *daemon) onReadings(readings sensor.Readings) {
	before := d.cache.Load()
	d.cache.Store(before.next(readings))
	d.tracker.inbox.put(readings)
	d.recorder.Add(readings)
	d.logChanges(before.Readings, readings)
}

func (d *daemon) reload() {
	settings, err := config.Reload(d.flags)
	if err != nil {
		d.log.Error("keeping the old settings", zap.Error(err))
		return
	}
	if inUse := d.settings.Load().MetricsAddress; settings.MetricsAddress != inUse {
		d.log.Warn("a change of metrics_address needs a restart", zap.String("in_use", inUse.Address))
		settings.MetricsAddress = inUse
	}
	d.settings.Store(&settings)
	d.logLevel.SetLevel(settings.LogLevel.Level)
	d.reconcile()
	d.log.Info("settings reloaded")
}
