package daemon

import (
	"fmt"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
)

func TestFloodsAreFolded(t *testing.T) {
	xid := func(number, pid int, card api.UUID) api.Event {
		return api.Event{Kind: api.EventXid, Xid: api.Some(number), PID: api.Some(pid), Card: api.Card{UUID: card}, Count: 1}
	}
	same := func(int) api.Event { return xid(31, 7, "a") }
	for _, c := range []struct {
		name  string
		count int
		gap   time.Duration
		event func(i int) api.Event
		// held gives each folded event as its count and its process, and wait how long after the first repeat they are due.
		listed int
		held   string
		wait   time.Duration
	}{
		{"a few", listedRepeats, time.Second, same, listedRepeats, "", 0},
		{"a flood", 100, time.Millisecond, same, listedRepeats, "90 of 7; ", 10 * time.Millisecond},
		{"a slow flood", 20, floodGap, same, listedRepeats, "10 of 7; ", longestHold},
		{"repeats with gaps", 100, floodGap + time.Second, same, 100, "", 0},
		{"many processes", 15, time.Second, func(i int) api.Event { return xid(31, 1+i, "a") }, listedRepeats, "5 of 0; ", 10 * time.Second},
		{"two Xids", 26, time.Second, func(i int) api.Event { return xid(13+18*(i%2), 7, "a") }, 2 * listedRepeats, "3 of 7; 3 of 7; ", 20 * time.Second},
		{"many cards", 30, time.Second, func(i int) api.Event { return xid(31, 7, api.UUID(fmt.Sprint(i%3))) }, 30, "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			var f floods
			var firstHeld time.Time
			listed := 0
			for i := range c.count {
				now := time.Unix(1e9, 0).Add(time.Duration(i) * c.gap)
				if !f.hold(c.event(i), now) {
					listed++
				} else if firstHeld.IsZero() {
					firstHeld = now
				}
			}
			due := firstHeld.Add(c.wait)
			if f.isDue(due.Add(-1)) || f.isDue(due) != (c.held != "") {
				t.Errorf("due at %v, want %v", f.due, due)
			}
			held := ""
			for _, e := range f.take() {
				held += fmt.Sprintf("%d of %d; ", e.Count, e.PID.Value)
			}
			if listed != c.listed || held != c.held || f.isHolding() {
				t.Errorf("listed %d and held %q, want %d and %q", listed, held, c.listed, c.held)
			}
		})
	}
}
