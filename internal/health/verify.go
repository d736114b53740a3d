package health

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/errcode"
)

// Covered returns the findings of a status that the ack would clear.
func (a Ack) Covered(h api.Health) []api.Finding {
	return slices.DeleteFunc(AllFindings(h), func(f api.Finding) bool { return !a.covers(&f) })
}

// ToTest returns the GPUs that must pass a test before the ack may be applied: those that its findings
// are on, or all of them for a finding of the node's. It refuses a finding of which no test could tell.
func (a Ack) ToTest() (gpus []api.Identity, err error) {
	isNodeWide := false
	covered := a.Covered(a.status)
	for _, f := range covered {
		isListed := slices.ContainsFunc(a.status.GPUs, func(g api.GPUHealth) bool { return isOn(f, g.Identity) })
		if !isListed && (f.Component.Kind != "" || isAbsence(f)) {
			return nil, errcode.Usagef("no test can verify %s, since it is not about a GPU that the driver lists. Leave it out with --gpu or --code, or drop --verify.", f.Code)
		}
		isNodeWide = isNodeWide || !isListed
	}
	for _, g := range a.status.GPUs {
		if isNodeWide || slices.ContainsFunc(covered, func(f api.Finding) bool { return isOn(f, g.Identity) }) {
			gpus = append(gpus, g.Identity)
		}
	}
	return gpus, nil
}

// FaultsSince returns those that have come, or come again, since the ack was made: on the tested GPUs, or among those that it covers.
func (a Ack) FaultsSince(now api.Health, tested []api.Identity) []api.Finding {
	a = a.UpTo(AllFindings(a.status))
	return slices.DeleteFunc(AllFindings(now), func(f api.Finding) bool {
		isTested := slices.ContainsFunc(tested, func(id api.Identity) bool { return isOn(f, id) })
		return f.Severity == info || a.hasSeen(&f) || !isTested && !a.covers(&f)
	})
}
