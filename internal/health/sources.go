package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
)

// Claim reports whether an event concerns this process's cards, or the node as a whole,
// and fills in its card's UUID, address and serial. Only what it claims goes to [AfterEvent].
// In a container or a job it claims no card's events until the look has GPUs or an inventory.
func Claim(event api.Event, look Look) (_ api.Event, isOurs bool) {
	switch {
	case event.Kind == api.EventVersionMismatch, event.Kind == api.EventProbeFailed:
		return event, !look.Confined
	case event.Kind == api.EventSXid, event.UUID == "" && !event.PCIPrefix.Valid:
		return event, true
	case look.isSlotLent(event.PCIPrefix):
		return event, false
	}
	known := look.cards()
	for _, id := range look.Inventory {
		known = append(known, card{GPU: api.GPU{Identity: id}})
	}
	c := find(known, event.Card)
	if c == nil {
		return event, !look.Confined
	}
	ref := c.ref()
	event.UUID, event.PCIPrefix, event.Serial = cmp.Or(event.UUID, ref.UUID), cmp.Or(event.PCIPrefix, ref.PCIPrefix), cmp.Or(event.Serial, ref.Serial)
	return event, true
}

// Echoes holds the Xids that NVML or the log has reported, and the other has yet to.
// The zero value is ready. Store it as JSON with the log's cursor.
type Echoes []echo

type echo struct {
	Card     api.Card  `json:"card"`
	Xid      int       `json:"xid"`
	FromNVML bool      `json:"from_nvml"`
	Count    int       `json:"count"`
	Time     time.Time `json:"time"`
}

// echoWindow is how far apart the two reports of one Xid may arrive.
const echoWindow = 10 * time.Second

// FromLog lowers a claimed event's Count by what NVML has reported already. Give the result
// to [AfterEvent] even if Count is 0, for the log says more; but do not list it again then.
func (e Echoes) FromLog(event api.Event, now time.Time) (Echoes, api.Event) {
	return e.match(event, false, now)
}

// FromNVML lowers a claimed event's Count by what the log has reported already. Drop the
// result if Count is 0. NVML gives a bare number, so an Xid whose weight is in its text is
// left to the log while that is watched.
func (e Echoes) FromNVML(event api.Event, now time.Time, isLogWatched bool) (Echoes, api.Event) {
	const firstNVLink, lastNVLink, recoveryChanged, unnumbered = 144, 150, 154, 999
	// The recovery action is also in every sample.
	if xid := event.Xid.Value; xid == recoveryChanged || isLogWatched && (xid == unnumbered || firstNVLink <= xid && xid <= lastNVLink) {
		event.Count = 0
		return e, event
	}
	return e.match(event, true, now)
}

// Resumed keeps those of an earlier daemon's echoes that the log's backlog answers, however long ago that daemon ended.
func (e Echoes) Resumed(backlog []api.Event, now time.Time) (kept Echoes) {
	for _, old := range e {
		answers := func(event api.Event) bool {
			return old.isOf(event) && isWithin(api.Some(old.Time), event.FirstSeen, echoWindow)
		}
		if old.FromNVML && slices.ContainsFunc(backlog, answers) {
			old.Time = now
			kept = append(kept, old)
		}
	}
	return kept
}

func (e Echoes) match(event api.Event, fromNVML bool, now time.Time) (Echoes, api.Event) {
	if event.Kind != api.EventXid {
		return e, event
	}
	e = slices.DeleteFunc(slices.Clone(e), func(old echo) bool { return old.Count == 0 || now.Sub(old.Time) > echoWindow })
	i := slices.IndexFunc(e, func(old echo) bool { return old.isOf(event) })
	if i < 0 {
		return append(e, echo{event.Card, event.Xid.Value, fromNVML, event.Count, now}), event
	}
	old := &e[i]
	if old.FromNVML != fromNVML {
		both := min(old.Count, event.Count)
		old.Count, event.Count = old.Count-both, event.Count-both
	}
	if event.Count > 0 {
		old.FromNVML, old.Count, old.Time = fromNVML, old.Count+event.Count, now
	}
	return e, event
}

func (e echo) isOf(event api.Event) bool {
	return e.Xid == event.Xid.Value && identity.IsCard(e.Card, event.Card)
}
