package health

import (
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// AddUse says which cards are busy and who is on each, with its MIG instances. A stale sample says neither.
func AddUse(h *api.Health, snapshot Snapshot) {
	if snapshot.Problem != nil {
		return
	}
	for i, sample := range snapshot.Samples {
		isFresh := sample.Problem == nil && snapshot.Time.Sub(sample.Time) <= FreshFor(snapshot.PollInterval)+snapshot.Suspended
		at := slices.IndexFunc(h.GPUs, func(g api.GPUHealth) bool { return g.Index == sample.Index })
		if !isFresh || at < 0 {
			continue
		}
		g := &h.GPUs[at]
		g.Busy = g.Busy || SeemsInUse(snapshot.GPUs[i], sample)
		for _, p := range sample.Processes.Value {
			// To root, a card lists its instances' processes too.
			if !slices.ContainsFunc(g.Processes, func(known api.Process) bool { return known.PID == p.PID && known.Kind == p.Kind }) {
				g.Processes = append(g.Processes, p)
			}
		}
	}
}

// HasFreshGPU reports whether whoever made a status, such as the daemon, has fresh readings.
func HasFreshGPU(h api.Health) bool {
	return slices.ContainsFunc(h.GPUs, func(g api.GPUHealth) bool { return g.Verdict != api.Unknown })
}

// checkUse notes what keeps jobs off a sound card.
func (e *evaluator) checkUse(c card) {
	if c.MIG.Valid {
		e.observe(c.reading("mig", codeNoMIGInstances, c.MIG.Value && !c.hasInstances, "mig is true"))
	}
	// An old driver counts its own reserve as used, and a container does not see every process.
	const reserve = 1 << 30
	if used, processes := c.sample.MemoryUsedBytes, c.sample.Processes; used.Valid && processes.Valid {
		isHeld := used.Value > max(reserve, c.MemoryBytes.Value/20) && len(processes.Value) == 0
		mayBeOthers := e.Confined || c.Integrated.Value || c.sample.HostSharesMemory || c.Virtual.Value || c.MIG.Value
		e.observe(c.reading("processes", codeUnownedMemory, isHeld && !mayBeOthers, format.Bytes(used.Value)+" is in use, and no process is listed"))
	}
	if processes := c.sample.Processes; processes.Valid {
		evidence := ""
		if i := slices.IndexFunc(processes.Value, func(p api.Process) bool { return p.Gone && p.MemoryBytes.Value > 0 }); i >= 0 {
			evidence = fmt.Sprintf("pid %d is gone, and holds %s", processes.Value[i].PID, format.Bytes(processes.Value[i].MemoryBytes.Value))
		}
		o := c.reading("processes", codeOwnerGone, evidence != "", evidence)
		o.mustLast = !e.IsOnly // a killed job's children keep its memory until they notice
		e.observe(o)
	}
}
