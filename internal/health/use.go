package health

import (
	"slices"

	"github.com/gpud/gpud/api"
)

// AddUse says which cards are busy and who is on each, with its MIG instances. A stale sample says neither.
func AddUse(h *api.Health, snapshot Snapshot) {
	if snapshot.Problem != nil {
		return
	}
	for i, sample := range snapshot.Samples {
		isFresh := sample.Problem == nil && snapshot.isRecent(sample.Time)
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
