package health

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
)

// UnpairedXids holds the Xids that NVML or the log has reported, and the other has yet to.
// The zero value is ready. Store it as JSON with the log's cursor.
type UnpairedXids []unpairedXid

type unpairedXid struct {
	Card     api.Card  `json:"card"`
	Xid      int       `json:"xid"`
	FromNVML bool      `json:"from_nvml"`
	Count    int       `json:"count"`
	Time     time.Time `json:"time"`
}

// pairingWindow is how far apart the two reports of one Xid may arrive.
const pairingWindow = 10 * time.Second

// FromLog lowers an attributed event's Count by what NVML has reported already. Give the result
// to [AfterEvent] even if Count is 0, for the log says more; but do not list it again then.
func (u UnpairedXids) FromLog(event api.Event, now time.Time) (UnpairedXids, api.Event) {
	return u.match(event, false, now)
}

// FromNVML lowers an attributed event's Count by what the log has reported already. Drop the
// result if Count is 0. NVML gives a bare number, so an Xid whose weight is in its text is
// left to the log while that is watched.
func (u UnpairedXids) FromNVML(event api.Event, now time.Time, isLogWatched bool) (UnpairedXids, api.Event) {
	const unnumbered = 999
	// The recovery action is also in every sample.
	if xid := event.Xid.Value; xid == kernlog.XidRecoveryAction || isLogWatched && (xid == unnumbered || kernlog.IsNVLinkXid(xid)) {
		event.Count = 0
		return u, event
	}
	return u.match(event, true, now)
}

// Resumed keeps those of an earlier daemon's unpaired Xids that the log's backlog answers, however long ago that daemon ended.
func (u UnpairedXids) Resumed(backlog []api.Event, now time.Time) (kept UnpairedXids) {
	for _, old := range u {
		answers := func(event api.Event) bool {
			return old.isOf(event) && isWithin(api.Some(old.Time), event.FirstSeen, pairingWindow)
		}
		if old.FromNVML && slices.ContainsFunc(backlog, answers) {
			old.Time = now
			kept = append(kept, old)
		}
	}
	return kept
}

func (u UnpairedXids) match(event api.Event, fromNVML bool, now time.Time) (UnpairedXids, api.Event) {
	if event.Kind != api.EventXid {
		return u, event
	}
	u = slices.DeleteFunc(slices.Clone(u), func(old unpairedXid) bool { return old.Count == 0 || now.Sub(old.Time) > pairingWindow })
	i := slices.IndexFunc(u, func(old unpairedXid) bool { return old.isOf(event) })
	if i < 0 {
		return append(u, unpairedXid{event.Card, event.Xid.Value, fromNVML, event.Count, now}), event
	}
	old := &u[i]
	if old.FromNVML != fromNVML {
		both := min(old.Count, event.Count)
		old.Count -= both
		event.Count -= both
	}
	if event.Count > 0 {
		old.FromNVML = fromNVML
		old.Count += event.Count
		old.Time = now
	}
	return u, event
}

func (u unpairedXid) isOf(event api.Event) bool {
	return u.Xid == event.Xid.Value && identity.IsCard(u.Card, event.Card)
}
