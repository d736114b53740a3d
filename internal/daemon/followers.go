package daemon

import (
	"bytes"
	"iter"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// broadcast passes recorded events to the flight recorder, the log and the followers. One who has fallen far behind is cut off.
func (t *tracker) broadcast(events []api.Event) {
	if events == nil {
		return
	}
	t.daemon.recorder.AddEvents(events)
	var encoded [][]byte
	for _, e := range events {
		encoded = append(encoded, bytes.TrimSpace(encode(e)))
		if e.Kind == api.EventFindingRaised || e.Kind == api.EventFindingCleared || e.Kind == api.EventVerdictChanged {
			log := t.daemon.log.Warn
			if e.Kind == api.EventFindingCleared || e.Verdict == api.Healthy {
				log = t.daemon.log.Info
			}
			log(strings.ReplaceAll(string(e.Kind), "_", " "), zap.String("uuid", format.Printable(string(e.UUID))), zap.String("detail", format.Printable(e.Message)))
		}
	}
	for follower := range t.followers {
		select {
		case follower <- encoded:
		default:
			delete(t.followers, follower)
			close(follower)
		}
	}
}

// follow returns the events so far and a channel of the rest, with none lost or repeated between them.
func (t *tracker) follow(since time.Time) (iter.Seq[[]byte], chan [][]byte) {
	const room = 256
	later := make(chan [][]byte, room)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.followers[later] = true
	return t.store.EncodedEvents(since), later
}

func (t *tracker) unfollow(later chan [][]byte) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.followers, later)
}
