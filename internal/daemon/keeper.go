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
	"github.com/gpud/gpud/internal/daemon/history"
	"github.com/gpud/gpud/internal/daemon/metrics"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/kernlog"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/status"
)

// A keeper puts all that the daemon learns through the rules, and remembers what
// follows. Whatever is new is on disk before anyone hears of it.
type keeper struct {
	daemon *daemon
	store  *history.Store
	// snapshot is never nil. Readers take no lock, so a slow disk does not hold them up.
	snapshot atomic.Pointer[snapshot]
	inbox    inbox

	// mutex guards the rest. The slices and maps in state are replaced, never changed.
	mutex  sync.Mutex
	state  history.State
	sight  sight
	floods floods
	ledger metrics.Ledger
	// caughtUp is set once the log's backlog is in. No view is judged before.
	caughtUp  bool
	logErr    error
	followers map[chan [][]byte]bool
}

func newKeeper(d *daemon) *keeper {
	k := &keeper{
		daemon: d, store: history.Open(d.settings.Load().StateDir.Path),
		inbox: inbox{arrived: make(chan struct{}, 1)}, followers: map[chan [][]byte]bool{},
	}
	k.state, k.ledger = k.store.State(), restoreLedger(k.store)
	k.sight.see(sensor.View{Problem: errStarting})
	first := k.snap()
	if was, is := k.state.Cursor.BootID, first.look.BootID; was != "" && is != "" && was != is {
		// The log has yet to tell of the reboot, and what that cleared must not show meanwhile.
		first.findings = health.AfterEvent(slices.Clone(first.findings), api.Event{Kind: api.EventBoot}, nil)
	}
	k.publish(first)
	return k
}

// run judges each view, and also a silence.
func (k *keeper) run(ctx context.Context) {
	const silence = 2500 * time.Millisecond
	for timer := time.NewTimer(silence); ; timer.Reset(silence) {
		select {
		case <-ctx.Done():
			return
		case <-k.inbox.arrived:
		case <-timer.C:
		}
		k.mutex.Lock()
		if k.caughtUp {
			k.commit(k.state, change{})
		}
		k.mutex.Unlock()
	}
}

// close saves what a flood has held back.
func (k *keeper) close() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if events := k.floods.take(); events != nil {
		k.store.Record(time.Now(), events, nil, k.state)
	}
	_ = k.store.Close() // every write has been synced
}

// followLog reads the kernel log from where the history left off, and keeps trying if it cannot.
func (k *keeper) followLog(ctx context.Context) {
	const retry = 5 * time.Second
	k.awaitCards(ctx)
	for ctx.Err() == nil {
		k.mutex.Lock()
		from := k.state.Cursor
		k.mutex.Unlock()
		backlog, err := kernlog.Look(from)
		if k.onLog(backlog, err); err == nil {
			_ = kernlog.Follow(ctx, backlog.Cursor, func(b kernlog.Batch) { k.onLog(b, nil) }) // the next look says why it ended
		}
		select {
		case <-ctx.Done():
		case <-time.After(retry):
		}
	}
}

// awaitCards gives the sensor time to name the cards, of which the log knows only the addresses.
func (k *keeper) awaitCards(ctx context.Context) {
	limit := 5 * time.Second
	if l := k.snapshot.Load().look; l.Confined && len(l.Inventory) == 0 {
		limit = k.daemon.limits.Silence // without them, no event can be told from another container's
	}
	for started := time.Now(); k.daemon.cache.Load().Problem == errStarting && time.Since(started) < limit && ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
	}
}

func (k *keeper) onLog(batch kernlog.Batch, err error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if err != nil && (k.logErr == nil || k.logErr.Error() != err.Error()) {
		k.daemon.log.Warn("cannot read the kernel log", zap.Error(err))
	}
	before := k.state
	if !k.caughtUp {
		k.state.Echoes = k.state.Echoes.Resumed(batch.Events, time.Now())
	}
	k.state.Cursor, k.logErr, k.caughtUp = batch.Cursor, err, true
	c := k.absorb(batch.Events, false)
	c.mustSave = c.mustSave || before.Cursor.BootID != batch.Cursor.BootID
	k.commit(before, c)
}

func (k *keeper) onXids(events []api.Event) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.caughtUp {
		before := k.state
		k.commit(before, k.absorb(events, true))
	} else {
		k.inbox.hold(events)
	}
}

// absorb puts the driver's events through the rules.
func (k *keeper) absorb(events []api.Event, fromNVML bool) (c change) {
	settings, now := k.daemon.settings.Load(), time.Now()
	look, overrides := k.look(), settings.Overrides()
	if latest := k.daemon.cache.Load(); latest.GPUs != nil {
		look = status.WithView(look, latest.View, settings)
	}
	k.state.Findings = slices.Clone(k.state.Findings)
	var counted []api.Event
	for _, event := range events {
		event, isOurs := health.Claim(event, look)
		if event.Kind == api.EventVersionMismatch {
			wake(k.daemon.driverDoubts)
		}
		switch {
		case !isOurs:
			continue
		case fromNVML:
			k.state.Echoes, event = k.state.Echoes.FromNVML(event, now, k.logErr == nil)
		default:
			k.state.Echoes, event = k.state.Echoes.FromLog(event, now)
		}
		if event.Count > 0 || !fromNVML {
			k.state.Findings = health.AfterEvent(k.state.Findings, event, overrides)
		}
		if event.Count <= 0 {
			c.mustSave = c.mustSave || !fromNVML && !k.floods.isHolding() // or a restart would read the line again
			continue
		}
		if counted = append(counted, event); !k.floods.hold(event, now) {
			c.events = append(c.events, event)
		}
	}
	k.ledger = k.ledger.WithEvents(counted)
	return c
}

func (k *keeper) addReport(report api.Report, by string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	now := time.Now().UTC()
	if report.Time.After(now) {
		report.Time = now
	}
	before, c := k.state, change{reports: []api.Report{report}}
	k.state.Findings, k.state.Tested = health.AfterReport(slices.Clone(before.Findings), report), map[api.UUID]time.Time{}
	maps.Copy(k.state.Tested, before.Tested)
	k.ledger = k.ledger.WithReport(report, now)
	for _, g := range report.GPUs {
		isLatest := report.Time.After(before.Tested[g.UUID]) || before.Tested[g.UUID].After(now)
		if report.Level != "" && len(g.Checks) > 0 && g.Verdict != api.Unknown && isLatest {
			k.state.Tested[g.UUID] = report.Time
		}
		c.events = append(c.events, selftestEvent(report, g, by))
	}
	k.commit(before, c)
}

func (k *keeper) setDriverProblem(problem *api.Problem) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.sight.freshTried, k.sight.freshProblem = true, problem
	wake(k.inbox.arrived)
}

// acknowledge returns those of the chosen findings that it cleared, and those that stand all the same.
func (k *keeper) acknowledge(isChosen func(*api.Finding) bool, user, note string) (api.Acknowledgement, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	answer := api.Acknowledgement{Cleared: []api.Finding{}, Standing: []api.Finding{}}
	if !k.caughtUp {
		return answer, refusal{http.StatusServiceUnavailable, errStarting}
	}
	before, now := k.state, time.Now().UTC()
	k.state.Findings = slices.Clone(before.Findings)
	health.Acknowledge(k.state.Findings, isChosen, now, user, note)
	k.commit(before, change{})
	for _, f := range k.state.Findings {
		if f.Cleared == nil && isChosen(&f) {
			answer.Standing = append(answer.Standing, f)
		}
	}
	for _, f := range k.state.Findings {
		isBack := slices.ContainsFunc(answer.Standing, func(s api.Finding) bool { return s.Code == f.Code && s.Card == f.Card })
		if f.Cleared != nil && f.Cleared.By == api.RemedyAck && f.Cleared.Time.Value.Equal(now) && !isBack {
			answer.Cleared = append(answer.Cleared, f)
		}
	}
	return answer, nil
}

// A change is what goes into the history beside the state.
type change struct {
	events   []api.Event
	reports  []api.Report
	mustSave bool
}

// commit judges the views that have come, saves what is new since before, and then makes it known.
func (k *keeper) commit(before history.State, c change) {
	if k.caughtUp {
		if held := k.inbox.takeHeld(); held != nil {
			c.events = append(c.events, k.absorb(held, true).events...)
		}
		c.mustSave = k.judge() || c.mustSave
	}
	next, now := k.snap(), time.Now()
	h := next.health(now)
	c.events = append(c.events, findingEvents(before.Findings, k.state.Findings, now)...)
	var changes []api.VerdictChange
	k.state.Verdicts, changes = compareVerdicts(k.state.Verdicts, h)
	c.events = append(c.events, verdictEvents(changes, h, now)...)
	// The cursor must not be saved without the events that it has passed.
	if c.mustSave || c.events != nil || k.floods.isDue(now) {
		c.events = append(k.floods.take(), c.events...)
	}

	if c.mustSave || c.events != nil {
		k.store.Record(now, c.events, c.reports, k.state)
		k.state = k.store.State()
	} else {
		k.store.Retry()
	}
	k.publish(next)
	k.tell(c.events)
	if changes != nil {
		k.daemon.announce(api.VerdictChanges{Time: now.UTC(), Changes: changes, Health: h})
	}
}

// judge reports whether the rules have changed the state.
func (k *keeper) judge() bool {
	before, views := k.state, k.inbox.take()
	for i := 0; i == 0 || i < len(views); i++ {
		if i < len(views) {
			k.sight.see(views[i])
		}
		look := k.look()
		k.state.Findings, k.state.Memory = health.AfterLook(k.state.Findings, k.state.Memory, look)
		k.state.Inventory = health.NextInventory(k.state.Findings, look)
	}
	if k.floods.isHolding() {
		before.Memory = k.state.Memory // it counts the flood too, and can wait as long
	}
	return !reflect.DeepEqual(before, k.state)
}

func (k *keeper) look() health.Look {
	look := k.sight.look(k.daemon.settings.Load(), k.daemon.limits.Silence)
	look.Inventory = k.state.Inventory
	return look
}
