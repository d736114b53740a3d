package daemon

import (
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
)

// logsHeadStart is how long NVML's report of a job's fault waits for the log's, which names the process.
const logsHeadStart = 100 * time.Millisecond

// onNVMLXids holds back only Xids that change no verdict. Whichever report of an Xid comes first is the one that is listed.
func (d *daemon) onNVMLXids(events []api.Event) {
	d.addOwners(events, nil)
	overrides := d.settings.Load().Overrides()
	mayNotWait := func(e api.Event) bool {
		x := health.ExplainXid(e.Xid.Value, overrides)
		return x.Fault != api.FaultApplication || x.Severity != api.SeverityInfo
	}
	if slices.ContainsFunc(events, mayNotWait) || d.tracker.published.Load().logError != "" {
		d.tracker.onXids(events)
		return
	}
	time.AfterFunc(logsHeadStart, func() {
		if d.ctx.Err() == nil {
			d.tracker.onXids(events)
		}
	})
}

// addOwners must be called as soon as the events are read, since a process seldom outlasts its fault.
func (d *daemon) addOwners(events []api.Event, faults []kernlog.JobFault) {
	for i := range faults {
		faults[i].User = owner.Of(faults[i].PID, faults[i].Clock).User
	}
	for i := range events {
		e := &events[i]
		if e.Kind != api.EventXid {
			continue
		}
		isIts := func(f kernlog.JobFault) bool {
			return f.PID != 0 && identity.SameCard(f.Card, e.Card) && f.Clock.Sub(e.FirstSeen.Value).Abs() <= kernlog.FaultGap
		}
		switch fault := slices.IndexFunc(faults, isIts); {
		case e.PID.Valid:
			e.Owner = owner.Of(e.PID.Value, e.FirstSeen.Value)
		case fault >= 0:
			e.Owner = owner.Of(faults[fault].PID, e.FirstSeen.Value)
		default:
			e.Owner = d.soleOwner(e.Card, e.FirstSeen.Value)
		}
	}
}

// soleOwner returns the one owner of all the work that a card had at a time close to its latest sample, if there was just one.
func (d *daemon) soleOwner(card api.Card, when time.Time) api.Owner {
	c := d.cache.Load()
	var owners []api.Owner
	for i, sample := range c.Samples {
		if !identity.IsOn(card, c.GPUs[i].Identity) {
			continue
		}
		if sample.Time.Sub(when).Abs() > d.settings.Load().PollInterval.Duration+kernlog.FaultGap {
			return api.Owner{}
		}
		for _, p := range health.ComputeProcesses(sample) {
			if !p.Started.After(when) {
				owners = append(owners, p.Owner)
			}
		}
	}
	if len(slices.Compact(owners)) != 1 {
		return api.Owner{}
	}
	return owners[0]
}
