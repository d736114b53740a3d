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

// tell passes recorded events to the log and the followers. One who has fallen far behind is cut off.
func (k *keeper) tell(events []api.Event) {
	if events == nil {
		return
	}
	var encoded [][]byte
	for _, e := range events {
		encoded = append(encoded, bytes.TrimSpace(encode(e)))
		if e.Kind == api.EventFindingRaised || e.Kind == api.EventFindingCleared || e.Kind == api.EventVerdictChanged {
			log := k.daemon.log.Warn
			if e.Kind == api.EventFindingCleared || e.Verdict == api.Healthy {
				log = k.daemon.log.Info
			}
			log(strings.ReplaceAll(string(e.Kind), "_", " "), zap.String("uuid", format.Printable(string(e.UUID))), zap.String("detail", format.Printable(e.Message)))
		}
	}
	for follower := range k.followers {
		select {
		case follower <- encoded:
		default:
			delete(k.followers, follower)
			close(follower)
		}
	}
}

// follow returns the events so far and a channel of the rest, with none lost or repeated between them.
func (k *keeper) follow(since time.Time) (iter.Seq[[]byte], chan [][]byte) {
	const room = 256
	later := make(chan [][]byte, room)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.followers[later] = true
	return k.store.EncodedEvents(since), later
}

func (k *keeper) unfollow(later chan [][]byte) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.followers, later)
}
