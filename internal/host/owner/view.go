package owner

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gpud/gpud/api"
)

// hiddenName stands for a process's name in the driver's text.
const hiddenName = "<hidden>"

// A View is what someone could learn of processes from the host itself. The zero value hides nothing.
type View struct {
	hidesOthers, hidesPods bool
	// uid is the viewer's, if they are a user of the host.
	uid api.Optional[uint32]
}

// ViewOf returns a user's view, as the host is now.
func ViewOf(uid uint32, groups []uint32) View {
	if uid == 0 {
		return View{}
	}
	return newView(api.Some(uid), groups)
}

// PublicView returns what every user may see now. It is for the network, and for files that anyone may read.
func PublicView() View {
	return newView(api.Optional[uint32]{}, nil)
}

func newView(uid api.Optional[uint32], groups []uint32) View {
	a := currentAccess()
	return View{uid: uid, hidesOthers: a.hidesProcesses(groups), hidesPods: a.hidesPods(uid, groups)}
}

// HidesNothing reports whether the viewer may see every process and its whole owner.
func (v View) HidesNothing() bool {
	return !v.hidesOthers && !v.hidesPods
}

// Shows reports whether the viewer may see the name and the start of a process with this owner.
func (v View) Shows(o api.Owner) bool {
	if !v.hidesOthers {
		return true
	}
	return v.uid.Valid && o.User != "" && (o.User == strconv.FormatUint(uint64(v.uid.Value), 10) || o.User == users.recall(v.uid.Value).name)
}

// Owner returns the part of an owner that the viewer may see.
func (v View) Owner(o api.Owner) api.Owner {
	switch {
	case !v.Shows(o):
		return api.Owner{}
	case v.hidesPods && o.Pod != "":
		return api.Owner{User: o.User, SlurmJob: o.SlurmJob}
	}
	return o
}

// Processes returns a list as the viewer may see it. The pids and the memory stay, since the driver tells anyone those.
func (v View) Processes(list []api.Process) []api.Process {
	if v.HidesNothing() {
		return list
	}
	list = slices.Clone(list)
	for i := range list {
		p := &list[i]
		if !v.Shows(p.Owner) {
			p.Name = ""
			p.Started = time.Time{}
		}
		p.Owner = v.Owner(p.Owner)
	}
	return list
}

// Samples returns samples as the viewer may see them.
func (v View) Samples(samples []api.Sample) []api.Sample {
	if v.HidesNothing() {
		return samples
	}
	samples = slices.Clone(samples)
	for i := range samples {
		samples[i].Processes.Value = v.Processes(samples[i].Processes.Value)
	}
	return samples
}

// Health returns a status as the viewer may see it.
func (v View) Health(h api.Health) api.Health {
	if v.HidesNothing() {
		return h
	}
	h.Findings = v.Findings(h.Findings)
	h.GPUs = slices.Clone(h.GPUs)
	for i := range h.GPUs {
		g := &h.GPUs[i]
		g.Findings = v.Findings(g.Findings)
		g.Processes = v.Processes(g.Processes)
	}
	return h
}

// Findings returns findings as the viewer may see them. Their evidence does not say whose process it names, so it names none.
func (v View) Findings(findings []api.Finding) []api.Finding {
	if !v.hidesOthers {
		return findings
	}
	findings = slices.Clone(findings)
	for i := range findings {
		evidence := slices.Clone(findings[i].Evidence)
		for j := range evidence {
			evidence[j] = withoutProcessName(evidence[j])
		}
		findings[i].Evidence = evidence
	}
	return findings
}

// Event returns an event as the viewer may see it.
func (v View) Event(e api.Event) api.Event {
	if !v.Shows(e.Owner) {
		e.Process = api.Optional[string]{}
		e.Message = withoutProcessName(e.Message)
	}
	e.Owner = v.Owner(e.Owner)
	if e.Finding != nil {
		e.Finding = &v.Findings([]api.Finding{*e.Finding})[0]
	}
	return e
}

// withoutProcessName knows the driver's two messages that name a process: an Xid, and an API mismatch.
func withoutProcessName(text string) string {
	for _, around := range [][2]string{{", name=", ", "}, {"the client '", "' (pid "}} {
		before, rest, ok := strings.Cut(text, around[0])
		if !ok {
			continue
		}
		text = before + around[0] + hiddenName
		if _, after, ok := strings.Cut(rest, around[1]); ok {
			text += around[1] + after
		}
	}
	return text
}
