package daemon

import (
	"maps"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/kernlog"
)

const (
	// An event that keeps coming, with no gap, is listed so many times before its repeats are folded.
	listedRepeats = 10
	floodGap      = 10 * time.Second
	longestHold   = time.Minute
)

// floods holds back the repeats of an event, which would otherwise cost a write to disk
// each and push all else out of the history. The findings count them at once.
type floods struct {
	streaks map[floodKey]streak
	held    []api.Event
	due     time.Time
}

type floodKey struct {
	kind      api.EventKind
	card      api.Card
	component api.Component
	xid, sxid int
}

type streak struct {
	began, latest time.Time
	length        int
}

func keyOf(e api.Event) floodKey {
	return floodKey{e.Kind, e.Card, e.Component, e.Xid.Value, e.SXid.Value}
}

// hold reports whether it has taken the event. The longer a flood has lasted, the longer it is held.
func (f *floods) hold(e api.Event, now time.Time) bool {
	if f.streaks == nil {
		f.streaks = map[floodKey]streak{}
	}
	maps.DeleteFunc(f.streaks, func(_ floodKey, s streak) bool { return now.Sub(s.latest) > floodGap })
	key := keyOf(e)
	s, known := f.streaks[key]
	if !known {
		s.began = now
	}
	f.streaks[key] = streak{s.began, now, s.length + 1}
	if s.length < listedRepeats {
		return false
	}
	if f.held == nil {
		f.due = now.Add(min(now.Sub(s.began), longestHold))
	}
	i := slices.IndexFunc(f.held, func(held api.Event) bool { return keyOf(held) == key })
	if i < 0 {
		f.held = append(f.held, e)
		return true
	}
	kernlog.AddRepeat(&f.held[i], &e)
	return true
}

func (f *floods) isHolding() bool {
	return f.held != nil
}

func (f *floods) isDue(now time.Time) bool {
	return f.isHolding() && !now.Before(f.due)
}

func (f *floods) take() (events []api.Event) {
	events = f.held
	f.held = nil
	return events
}
