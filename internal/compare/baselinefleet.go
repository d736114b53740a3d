package compare

import (
	"maps"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// compareWithBaseline holds each node to it, as the node itself would have.
func (r *Result) compareWithBaseline(b *Baseline, nodes []node) {
	gaps := map[string]int{}
	for _, n := range nodes {
		own := map[string]bool{}
		take := func(rec *record, g *gpu, figures []figure) {
			for _, f := range figures {
				if f.status == api.Warn {
					r.BelowBaseline = append(r.BelowBaseline, rec.warning(g, api.ReasonBelowBaseline, f.behind, f.detail))
				}
			}
			for _, gap := range gapsIn(figures) {
				own[gap] = true
			}
		}
		for _, rec := range n {
			slowCopies := b.slowCopies(rec)
			for i := range rec.gpus {
				if g := &rec.gpus[i]; rec.kind != kindStatus && g.Name.Valid {
					take(rec, g, b.judgeGPU(g, slowCopies))
				}
			}
		}
		inventory := n.inventory()
		if cards := identitiesOf(inventory); inventory.model() != "" && b.CheckModel(cards) == nil {
			var ports []api.NetworkPort
			if rec := n.withPorts(); rec != nil {
				ports = rec.ports
			}
			take(inventory, nil, b.judgeNode(Node{Cards: cards, Ports: ports, HidesPorts: ports == nil}))
		}
		for gap := range own {
			gaps[gap]++
		}
	}
	for _, gap := range slices.Sorted(maps.Keys(gaps)) {
		r.note("not compared on %s: %s.", format.Count(gaps[gap], "node"), gap)
	}
}

func oneOfEachModel(records []*record) (ids []api.Identity) {
	seen := map[string]bool{}
	for _, rec := range records {
		for i := range rec.gpus {
			if g := &rec.gpus[i]; !seen[g.Name.Value] {
				seen[g.Name.Value] = true
				ids = append(ids, g.Identity)
			}
		}
	}
	return ids
}
