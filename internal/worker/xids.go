package worker

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
)

// relayXids sends NVML's Xids for as long as the process lives. The repeats in a flood are counted, not sent.
func (s *sensor) relayXids() {
	const gatherFor = 10 * time.Millisecond
	for {
		var xids []api.Event
		next, err := s.xids.Next(time.Minute)
		for started := time.Now(); next != nil; next, err = s.xids.Next(0) {
			if i := slices.IndexFunc(xids, func(e api.Event) bool { return e.Card == next.Card && e.Xid == next.Xid }); i >= 0 {
				xids[i].Count++
				xids[i].LastSeen = next.LastSeen
			} else {
				xids = append(xids, *next)
			}
			if time.Since(started) > gatherFor {
				break
			}
		}
		if xids != nil {
			s.send(Message{Xids: xids})
		}
		if err != nil {
			time.Sleep(time.Second) // a lost card fails every wait at once, and its samples say so
		} else if xids == nil {
			time.Sleep(gatherFor)
		}
	}
}
