package daemon

import (
	"bytes"
	"encoding/json"
	"iter"
	"net/http"
	"os"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/host/owner"
)

// viewOf says how much of others' processes a caller on the socket may see. The daemon's own user could look for themselves.
func viewOf(r *http.Request) owner.View {
	caller := peerOf(r)
	if int(caller.uid) == os.Geteuid() {
		return owner.View{}
	}
	return owner.ViewOf(caller.uid, caller.groups)
}

// eventsInView takes and gives encoded events.
func eventsInView(events iter.Seq[[]byte], view owner.View) iter.Seq[[]byte] {
	if view.HidesNothing() {
		return events
	}
	return func(yield func([]byte) bool) {
		for data := range events {
			var e api.Event
			if json.Unmarshal(data, &e) == nil && !yield(bytes.TrimSpace(encode(view.Event(e)))) {
				return
			}
		}
	}
}
