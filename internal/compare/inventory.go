package compare

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gpud/gpud/api"
)

// The values of [Difference.Field].
const (
	FieldGPUCount = "gpu_count"
	FieldDriver   = "driver_version"
	FieldVBIOS    = "vbios"
)

type trait struct{ field, model string }

// compareInventory compares nodes only with others of the same model, since a fleet may hold several kinds.
func (r *Result) compareInventory(nodes []*node) {
	holders := map[trait]map[string][]*node{}
	hold := func(t trait, value api.Optional[string], n *node) {
		if !value.Valid {
			return
		}
		if holders[t] == nil {
			holders[t] = map[string][]*node{}
		}
		if list := holders[t][value.Value]; len(list) == 0 || list[len(list)-1] != n {
			holders[t][value.Value] = append(list, n)
		}
	}
	for _, n := range nodes {
		models := map[string]bool{}
		for _, g := range n.gpus {
			if g.Name.Valid {
				models[g.Name.Value] = true
				hold(trait{FieldDriver, g.Name.Value}, g.DriverVersion, n)
				hold(trait{FieldVBIOS, g.Name.Value}, g.VBIOS, n)
			}
		}
		if len(models) > 0 {
			hold(trait{FieldGPUCount, strings.Join(slices.Sorted(maps.Keys(models)), " + ")}, api.Some(strconv.Itoa(n.cardCount())), n)
		}
	}
	for t, byValue := range holders {
		r.Differences = append(r.Differences, differences(t, byValue)...)
	}
	order := []string{FieldGPUCount, FieldDriver, FieldVBIOS}
	slices.SortFunc(r.Differences, func(a, b Difference) int {
		return cmp.Or(slices.Index(order, a.Field)-slices.Index(order, b.Field), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Value, b.Value))
	})
}

func differences(t trait, byValue map[string][]*node) (found []Difference) {
	votes := map[string]int{}
	voters := 0
	for value, nodes := range byValue {
		votes[value] = len(nodes)
		voters += len(nodes)
	}
	usual, most := mostCommon(votes)
	for value, nodes := range byValue {
		if value == usual {
			continue
		}
		d := Difference{Field: t.field, Model: t.model, Value: value, Usual: usual, UsualNodeCount: most, Verdict: api.Healthy}
		for _, n := range nodes {
			d.Hosts = append(d.Hosts, n.Host)
		}
		// Not unhealthy: the node may have been built so, or asked to test only some GPUs.
		if t.field == FieldGPUCount && 2*most > voters && nodes[0].cardCount() < byValue[usual][0].cardCount() {
			d.Verdict, d.Reason = api.Degraded, reasonFewerGPUs
		}
		found = append(found, d)
	}
	return found
}
