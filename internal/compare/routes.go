package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

// compareRoutes names the pairs that have fewer NVLinks between them than the same pair on most nodes.
func (r *Result) compareRoutes(records []*record) {
	type pair struct {
		model          string
		from, to, size int
	}
	each := func(rec *record, visit func(key pair, route api.Route)) {
		for i := range rec.gpus {
			g := &rec.gpus[i]
			for _, p := range g.peers {
				if p.route.Value() != "" && p.route.Value() != suite.UncountedNVLinks {
					visit(pair{g.Name.Value, g.Index, int(p.to), len(g.peers)}, p.route.Value())
				}
			}
		}
	}
	routes := census[pair]{}
	for _, rec := range records {
		each(rec, func(key pair, route api.Route) { routes.add(key, float64(suite.NVLinksOf(route))) })
	}
	for _, rec := range records {
		var bad []badPair
		each(rec, func(key pair, route api.Route) {
			links := float64(suite.NVLinksOf(route))
			if u, isOutlier := routes[key].judge(links); isOutlier {
				bad = append(bad, badPair{key.from, key.to, 1 - links/u.value, fmt.Sprintf("route: %s, against NV%.0f on %s", route, u.value, u.holders())})
			}
		})
		r.OtherOutliers = append(r.OtherOutliers, rec.blame(bad, reasonSlowerRoute)...)
	}
}

// routeSummary counts a record's routes, as in "42 NV18, 14 SYS".
func (r *record) routeSummary() (summary string, members int) {
	counts := map[api.Route]int{}
	for i := range r.gpus {
		for _, p := range r.gpus[i].peers {
			if p.route.Value() != "" {
				counts[p.route.Value()]++
			}
		}
		if len(r.gpus[i].peers) > 0 {
			members++
		}
	}
	var parts []string
	for _, route := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[route], " ", route))
	}
	return strings.Join(parts, ", "), members
}
