package kernlog

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
)

// detailedEvents is how many events are kept apart by process, and by the
// recoveries between them. Later ones are kept apart only by what decides health.
const detailedEvents = 1000

// A folder counts the repeats of an event, so that a flood takes no more memory than one line.
type folder struct {
	events map[foldKey]*folded
	// stretch counts the turns from faults to recoveries and back.
	stretch    int
	recovering bool
	added      int
	jobFaults  jobFaults
}

type foldKey struct {
	kind                      api.EventKind
	host, address, versions   string
	uuid                      api.UUID
	xid, sxid, cause, minor   int
	recovery, instance        api.Optional[int]
	fatal                     api.Optional[bool]
	reset, inferred, doubtful bool
	devices                   int
	device, component         string

	process      string
	pid, stretch int
}

type folded struct {
	api.Event
	order, stretch int
}

func isRecovery(e *api.Event) bool {
	return e.Kind == api.EventBoot || e.Kind == api.EventDriverLoaded || e.RecoveryAction == api.Some(0)
}

func (f *folder) keyOf(e *api.Event) foldKey {
	isDoubtful := e.Kind == api.EventDoubtfulLine
	if isDoubtful {
		believed, _ := AtFaceValue(*e)
		e = &believed
	}
	return foldKey{
		e.Kind, e.Host, e.PCIPrefix.Value, e.ClientVersion, e.UUID, e.Xid.Value, e.SXid.Value, e.CausedByXid.Value, e.Minor.Value,
		e.RecoveryAction, e.GPUInstanceID, e.Fatal, e.ResetRequired, e.Inferred, isDoubtful, e.Devices, e.Device, e.Component.Name,
		e.Process.Value, e.PID.Value, f.stretch,
	}
}

func (f *folder) add(e *api.Event) {
	if recovering := isRecovery(e); recovering != f.recovering {
		f.stretch++
		f.recovering = recovering
	}
	f.added++
	f.jobFaults.add(e)
	key := f.keyOf(e)
	known := f.events[key]
	isCoarse := known == nil && len(f.events) >= detailedEvents
	if isCoarse {
		key.process = ""
		key.pid = 0
		key.stretch = -1
		known = f.events[key]
	}
	if known == nil {
		if f.events == nil {
			f.events = map[foldKey]*folded{}
		}
		f.events[key] = &folded{*e, f.added, f.stretch}
		return
	}
	AddRepeat(&known.Event, e)
	if known.stretch != f.stretch {
		// A fault that came back must not look as if the recovery followed it.
		known.order = f.added
		known.stretch = f.stretch
	}
}

// AddRepeat counts a repeat into an event, which goes on naming a process or an owner only if both have the same.
func AddRepeat(e, repeat *api.Event) {
	e.Count += repeat.Count
	e.LastSeen = repeat.LastSeen
	e.PerMinute = max(e.PerMinute, repeat.PerMinute)
	if e.PID != repeat.PID || e.Process != repeat.Process {
		e.PID = api.Optional[int]{}
		e.Process = api.Optional[string]{}
	}
	if e.Owner != repeat.Owner {
		e.Owner = api.Owner{}
	}
}

// take returns the events in order, and empties the folder.
func (f *folder) take() []api.Event {
	all := make([]*folded, 0, len(f.events))
	for _, e := range f.events {
		all = append(all, e)
	}
	slices.SortFunc(all, func(a, b *folded) int { return cmp.Compare(a.order, b.order) })
	events := make([]api.Event, len(all))
	for i, e := range all {
		events[i] = e.Event
	}
	*f = folder{}
	return events
}
