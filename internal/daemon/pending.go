package daemon

import (
	"time"

	"github.com/gpud/gpud/internal/status/history"
)

// pendingFile follows what commands have recorded while the daemon was away or stuck.
type pendingFile struct {
	// stamp is the file's at the last look. isTaken is set if all of that is in the history.
	stamp   history.Stamp
	isTaken bool
	err     error
}

// takePending moves what is new in that file into the history. The next commit makes it known.
func (t *tracker) takePending() {
	stamp := history.PendingStamp(t.dir)
	if t.pending.isTaken && stamp == t.pending.stamp {
		return
	}
	pending, err := history.ReadPending(t.dir)
	t.pending = pendingFile{stamp: stamp, err: err}
	snapshot := t.latestSnapshot()
	if err != nil || snapshot.Confined && len(snapshot.GPUs)+len(snapshot.Inventory) == 0 {
		return // a container cannot yet tell which cards are its own
	}
	t.pending.isTaken = true
	state, events := pending.Take(t.state, snapshot)
	if state.Taken == t.state.Taken {
		return
	}
	t.mustRereadLog = t.mustRereadLog || state.Cursor != t.state.Cursor
	if t.caughtUp {
		t.readings.stateTime = time.Now()
		// The sensor went on while the daemon was stuck, and may be about to report the same Xids.
		for _, e := range events {
			state.UnpairedXids, _ = state.UnpairedXids.FromLog(e, time.Now())
		}
	}
	t.ledger = t.ledger.WithEvents(events)
	events = append(t.floods.take(), events...)
	t.store.Record(time.Now(), events, nil, state)
	t.state = t.store.State()
	t.broadcast(events)
}

// awaitPending gives the tracker a moment to take what a command has just recorded.
func (t *tracker) awaitPending() {
	for started := time.Now(); time.Since(started) < time.Second; time.Sleep(2 * time.Millisecond) {
		if s := t.published.Load(); s.state == errStarting.Code || s.pendingStamp == history.PendingStamp(t.dir) {
			return
		}
		wake(t.inbox.arrived)
	}
}
