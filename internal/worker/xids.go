package worker

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
)

// relayXids sends NVML's Xids until the wait for them has failed so long that only a new process is worth
// trying. The repeats in a flood are counted, not sent.
func (s *sensor) relayXids(cards []int) {
	const gatherFor, mostFailures = 10 * time.Millisecond, 60
	for failures := 0; failures < mostFailures; {
		limit := time.Minute
		if failures > 0 {
			limit = 0 // to learn at once that it works again
		}
		var xids []api.Event
		next, err := s.xids.Next(limit)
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
		if fails := err != nil; fails != (failures > 0) {
			s.send(Message{XidWait: &XidWait{Cards: cards, Fails: fails}})
		}
		if err != nil {
			failures++
			time.Sleep(s.Limits.Retry) // one lost card fails the wait for them all
			continue
		}
		failures = 0
		if xids == nil {
			time.Sleep(gatherFor)
		}
	}
}
