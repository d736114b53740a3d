package health

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/identity"
	"github.com/gpud/gpud/internal/kernlog"
)

// Attribute reports whether an event concerns this process's cards, or the node as a whole,
// and fills in its card's UUID, address and serial. Only what is ours goes to [AfterEvent].
// In a container or a job it keeps no card's events until the snapshot has GPUs or an inventory.
func Attribute(event api.Event, snapshot Snapshot) (_ api.Event, isOurs bool) {
	switch {
	case event.Kind == api.EventDoubtfulLine:
		believed, _ := kernlog.AtFaceValue(event)
		_, isOurs = Attribute(believed, snapshot)
		return event, isOurs
	case event.Kind == api.EventVersionMismatch, event.Kind == api.EventProbeFailed, isOfSomeCard(event):
		return event, !snapshot.Confined
	case event.Kind == api.EventSXid, event.UUID == "" && !event.PCIPrefix.Valid:
		return event, true
	case snapshot.isSlotPassedThrough(event.PCIPrefix):
		return event, false
	}
	known := snapshot.cards()
	for _, id := range snapshot.Inventory {
		known = append(known, card{GPU: api.GPU{Identity: id}})
	}
	c := find(known, event.Card)
	if c == nil {
		return event, !snapshot.Confined
	}
	ref := c.ref()
	event.UUID = cmp.Or(event.UUID, ref.UUID)
	event.PCIPrefix = cmp.Or(event.PCIPrefix, ref.PCIPrefix)
	event.Serial = cmp.Or(event.Serial, ref.Serial)
	return event, true
}

// isOfSomeCard is true of a message about one card that does not say which. It may be another container's.
func isOfSomeCard(event api.Event) bool {
	kinds := []api.EventKind{api.EventLostAssertion, api.EventResetAssertion, api.EventLinkDiscoveryFailed, api.EventUnsupportedGPU}
	return slices.Contains(kinds, event.Kind) && !identity.IsNamed(event.Card)
}

// Concerns is false, in a container or a job, of a stored finding that is about another's card or program.
func (s *Snapshot) Concerns(f api.Finding) bool {
	switch {
	case !s.Confined, f.Component.Kind != "":
		return true
	case f.Code == codeClientMismatch:
		return false
	}
	_, isOurs := Attribute(api.Event{Kind: api.EventKind(f.Code), Card: f.Card}, *s) // the log's other findings have their events' names
	return isOurs
}

// AttributeFaults keeps the faults that [Attribute] would, with their cards filled in.
func AttributeFaults(faults []kernlog.JobFault, snapshot Snapshot) (ours []kernlog.JobFault) {
	for _, f := range faults {
		if e, isOurs := Attribute(api.Event{Kind: api.EventXid, Card: f.Card}, snapshot); isOurs {
			f.Card = e.Card
			ours = append(ours, f)
		}
	}
	return ours
}
