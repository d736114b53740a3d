package daemon

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/daemon/metrics"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
	"github.com/gpud/gpud/internal/status/history"
)

// A tracker puts all that the daemon learns through the rules, and remembers what
// follows. Whatever is new is on disk before anyone is told of it.
type tracker struct {
	daemon *daemon
	dir    string
	store  *history.Store
	// published is never nil. Readers take no lock, so a slow disk does not hold them up.
	published atomic.Pointer[statusData]
	inbox     inbox

	// mutex guards the rest. The slices and maps in state are replaced, never changed.
	mutex    sync.Mutex
	state    history.State
	readings readings
	floods   floods
	ledger   metrics.Ledger
	// caughtUp is set once the log's backlog is in. No readings are judged before.
	caughtUp bool
	logErr   error
	// mustRereadLog is set if a command has read the log further than the follower.
	mustRereadLog bool
	pending       pendingFile
	followers     map[chan [][]byte]bool
}

func newTracker(d *daemon) *tracker {
	dir := d.settings.Load().StateDir.Path
	t := &tracker{
		daemon: d, dir: dir, store: history.Open(dir),
		inbox: inbox{arrived: make(chan struct{}, 1)}, followers: map[chan [][]byte]bool{},
	}
	t.readings.host.Store(firstHostReadings(d.settings.Load()))
	t.state = t.store.State()
	t.ledger = restoreLedger(t.store)
	t.readings.update(sensor.Readings{Problem: errStarting})
	t.takePending()
	first := t.toPublish()
	if was, is := t.state.Cursor.BootID, first.snapshot.BootID; was != "" && is != "" && was != is {
		// The log has yet to tell of the reboot, and what that cleared must not show meanwhile.
		first.findings = health.AfterEvent(slices.Clone(first.findings), api.Event{Kind: api.EventBoot}, nil)
	}
	t.publish(first)
	return t
}

// run judges each set of readings, and also a silence.
func (t *tracker) run(ctx context.Context) {
	const silence = 2500 * time.Millisecond
	go t.watchHost(ctx)
	for timer := time.NewTimer(silence); ; timer.Reset(silence) {
		select {
		case <-ctx.Done():
			return
		case <-t.inbox.arrived:
		case <-timer.C:
		}
		t.mutex.Lock()
		if t.caughtUp {
			t.takePending()
			t.commit(t.state, change{})
		}
		t.mutex.Unlock()
	}
}

// close saves what a flood has held back.
func (t *tracker) close() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if events := t.floods.take(); events != nil {
		t.store.Record(time.Now(), events, nil, t.state)
	}
	_ = t.store.Close() // every write has been synced
}

// followLog reads the kernel log from where the history left off, and keeps trying if it cannot.
func (t *tracker) followLog(ctx context.Context) {
	const retry = 5 * time.Second
	t.awaitCards(ctx)
	for ctx.Err() == nil {
		if mustReread := t.readLog(ctx); mustReread {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(retry):
		}
	}
}

func (t *tracker) readLog(ctx context.Context) (mustReread bool) {
	t.mutex.Lock()
	from := t.state.Cursor
	t.mustRereadLog = false
	t.mutex.Unlock()
	backlog, err := kernlog.ReadOnce(from)
	mustReread = !t.onLog(backlog, err)
	if err != nil || mustReread {
		return mustReread
	}
	following, stop := context.WithCancel(ctx)
	defer stop()
	_ = kernlog.Follow(following, backlog.Cursor, func(b kernlog.Batch) { // the next read says why it ended
		if !t.onLog(b, nil) {
			mustReread = true
			stop()
		}
	})
	return mustReread
}

// awaitCards gives the sensor time to name the cards, of which the log knows only the addresses.
func (t *tracker) awaitCards(ctx context.Context) {
	limit := 5 * time.Second
	if l := t.published.Load().snapshot; l.Confined && len(l.Inventory) == 0 {
		limit = t.daemon.limits.Silence // without them, no event can be told from another container's
	}
	for started := time.Now(); t.daemon.cache.Load().Problem == errStarting && time.Since(started) < limit && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
	}
}

// onLog refuses a batch that a command may have recorded part of.
func (t *tracker) onLog(batch kernlog.Batch, err error) (isTaken bool) {
	t.daemon.addOwners(batch.Events, batch.JobFaults)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.takePending()
	if t.mustRereadLog {
		return false
	}
	if err != nil && (t.logErr == nil || t.logErr.Error() != err.Error()) {
		t.daemon.log.Warn("cannot read the kernel log", zap.Error(err))
	}
	before := t.state
	if !t.caughtUp {
		t.state.UnpairedXids = t.state.UnpairedXids.Resumed(batch.Events, time.Now())
	}
	t.state.Cursor = batch.Cursor
	t.logErr = err
	t.caughtUp = true
	t.addJobFaults(batch.JobFaults...)
	c := t.applyEvents(batch.Events, false)
	c.mustSave = c.mustSave || before.Cursor.BootID != batch.Cursor.BootID
	t.commit(before, c)
	return true
}

func (t *tracker) onXids(events []api.Event) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.caughtUp {
		t.takePending()
		before := t.state
		t.commit(before, t.applyEvents(events, true))
	} else {
		t.inbox.hold(events)
	}
}

// applyEvents puts the driver's events through the rules.
func (t *tracker) applyEvents(events []api.Event, fromNVML bool) (c change) {
	settings := t.daemon.settings.Load()
	now := time.Now()
	snapshot := t.latestSnapshot()
	overrides := settings.Overrides()
	t.state.Findings = slices.Clone(t.state.Findings)
	var counted []api.Event
	for _, event := range snapshot.Locate(events) {
		event, isOurs := health.Attribute(event, snapshot)
		if event.Kind == api.EventVersionMismatch {
			wake(t.daemon.driverChecks)
		}
		switch {
		case !isOurs:
			continue
		case fromNVML:
			t.state.UnpairedXids, event = t.state.UnpairedXids.FromNVML(event, now, t.logErr == nil)
		default:
			t.state.UnpairedXids, event = t.state.UnpairedXids.FromLog(event, now)
		}
		if event.Count > 0 || !fromNVML {
			t.state.Findings = health.AfterEvent(t.state.Findings, event, overrides)
		}
		if event.Count <= 0 {
			c.mustSave = c.mustSave || !fromNVML && !t.floods.isHolding() // or a restart would read the line again
			continue
		}
		if fromNVML && t.logErr != nil {
			t.addUnloggedFault(event)
		}
		counted = append(counted, event)
		if !t.floods.hold(event, now) {
			c.events = append(c.events, event)
		}
	}
	t.ledger = t.ledger.WithEvents(counted)
	return c
}

func (t *tracker) addReport(report api.Report, user string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.takePending()
	now := time.Now().UTC()
	if report.Time.After(now) {
		report.Time = now
	}
	before := t.state
	c := change{reports: []api.Report{report}}
	t.state.Findings = health.AfterReport(slices.Clone(before.Findings), report)
	t.state.Speeds, t.state.Findings = before.Speeds.After(t.state.Findings, report, before.Inventory, now)
	t.state.TestVerdicts = map[api.UUID]api.Verdict{}
	maps.Copy(t.state.TestVerdicts, before.TestVerdicts)
	t.state.Tested = map[api.UUID]time.Time{}
	maps.Copy(t.state.Tested, before.Tested)
	t.ledger = t.ledger.WithReport(report, now)
	for _, g := range report.GPUs {
		isLatest := report.Time.After(before.Tested[g.UUID]) || before.Tested[g.UUID].After(now)
		if report.Kind == api.RunSelftest && len(g.Checks) > 0 && g.Verdict != api.Unknown && isLatest {
			// The MIG instances of a card come one after another.
			if !report.Time.Equal(t.state.Tested[g.UUID]) || g.Verdict.WorseThan(t.state.TestVerdicts[g.UUID]) {
				t.state.TestVerdicts[g.UUID] = g.Verdict
			}
			t.state.Tested[g.UUID] = report.Time
		}
		t.noteDeepTest(report, g)
		c.events = append(c.events, history.RunEvent(report, g, user))
	}
	t.commit(before, c)
}

func (t *tracker) addFailureToRun(g api.GPUReport, othersWork bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	before := t.state
	t.state.Findings = health.AfterFailureToRun(slices.Clone(before.Findings), g, othersWork, time.Now())
	t.commit(before, change{mustSave: true})
}

func (t *tracker) setDriverProblem(problem *api.Problem) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readings.driverChecked = true
	t.readings.driverProblem = problem
	if t.caughtUp {
		t.commit(t.state, change{})
	}
}

// acknowledge does nothing once its caller has gone, who has not seen what has happened since.
func (t *tracker) acknowledge(ctx context.Context, ack health.Ack) (api.Acknowledgement, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return api.Acknowledgement{}, err
	}
	if !t.caughtUp {
		return api.Acknowledgement{}, refusal{http.StatusServiceUnavailable, errStarting}
	}
	before := t.state
	now := time.Now().UTC()
	t.state.Findings = ack.Apply(before.Findings, now)
	t.commit(before, change{mustSave: true}) // clearing a job's Xid makes no event
	return ack.Answer(t.state.Findings, now), nil
}

// A change is what goes into the history beside the state.
type change struct {
	events   []api.Event
	reports  []api.Report
	mustSave bool
}

// commit judges the readings that have come, saves what is new since before, and then makes it known.
func (t *tracker) commit(before history.State, c change) {
	if t.caughtUp {
		if held := t.inbox.takeHeld(); held != nil {
			c.events = append(c.events, t.applyEvents(held, true).events...)
		}
		inventory := t.state.Inventory
		c.mustSave = t.applyReadings() || c.mustSave
		c.mustSave = t.judgeJobFaults() || c.mustSave
		c.events = append(c.events, history.InventoryEvents(inventory, t.state.Inventory, time.Now())...)
	}
	next := t.toPublish()
	now := time.Now()
	h := next.health(now)
	c.events = append(c.events, history.FindingEvents(before.Findings, t.state.Findings, now)...)
	var changes []api.VerdictChange
	t.state.Verdicts, changes = compareVerdicts(t.state.Verdicts, h)
	c.events = append(c.events, verdictEvents(changes, h, now)...)
	// The cursor must not be saved without the events that it has passed.
	if c.mustSave || c.events != nil || t.floods.isDue(now) {
		c.events = append(t.floods.take(), c.events...)
	}

	if c.mustSave || c.events != nil {
		t.store.Record(now, c.events, c.reports, t.state)
		t.state = t.store.State()
	} else {
		t.store.Retry()
	}
	t.publish(next)
	t.broadcast(c.events)
	if changes != nil {
		t.daemon.queueHook(api.VerdictChanges{Time: now.UTC(), Changes: changes, Health: h})
	}
}

// applyReadings reports whether the rules have changed the state.
func (t *tracker) applyReadings() bool {
	before := t.state
	queued := t.inbox.take()
	for i := 0; i == 0 || i < len(queued); i++ {
		if i < len(queued) {
			if was := t.readings.latest; was.Problem == nil && !health.AwaitsFabric(was.Samples) && health.AwaitsFabric(queued[i].Samples) {
				wake(t.daemon.driverChecks)
			}
			t.readings.update(queued[i])
		}
		snapshot := t.snapshot()
		t.state.Findings, t.state.Memory = health.AfterSnapshot(t.state.Findings, t.state.Memory, snapshot)
		t.state.Inventory = health.NextInventory(t.state.Findings, snapshot)
	}
	if t.floods.isHolding() {
		before.Memory = t.state.Memory // it counts the flood too, and can wait as long
	}
	return !reflect.DeepEqual(before, t.state)
}

// latestSnapshot has the cards of readings that may have yet to be judged.
func (t *tracker) latestSnapshot() health.Snapshot {
	if latest := t.daemon.cache.Load(); latest.GPUs != nil {
		return status.WithReadings(t.snapshot(), latest.Readings, t.daemon.settings.Load())
	}
	return t.snapshot()
}

func (t *tracker) snapshot() health.Snapshot {
	snapshot := t.readings.snapshot(t.daemon.settings.Load(), t.daemon.limits)
	snapshot.Inventory = t.state.Inventory
	return snapshot
}
