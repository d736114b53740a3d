package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// The values of [Difference.Field].
const (
	FieldGPUCount = "gpu_count"
	FieldDriver   = "driver_version"
	FieldVBIOS    = "vbios"
	FieldRoutes   = "routes"
)

// A field is one of the inventory's, among the nodes of one model. size is the count of GPUs that have routes.
type field struct {
	name, model string
	size        int
}

// compareInventory compares nodes only with others of the same model, since a fleet may hold several kinds.
// It returns a finding for each node whose difference is a fault.
func (r *Result) compareInventory(nodes []node) (faults []Finding) {
	holders := map[field]map[string][]*record{}
	hold := func(f field, value string, rec *record) {
		if value == "" || f.model == "" {
			return
		}
		if holders[f] == nil {
			holders[f] = map[string][]*record{}
		}
		if list := holders[f][value]; len(list) == 0 || list[len(list)-1] != rec {
			holders[f][value] = append(list, rec)
		}
	}
	for _, n := range nodes {
		inventory := n.inventory()
		model := inventory.model()
		for i := range inventory.gpus {
			g := &inventory.gpus[i]
			hold(field{name: FieldDriver, model: modelOf(g.Identity)}, g.DriverVersion.Value, inventory)
			hold(field{name: FieldVBIOS, model: modelOf(g.Identity)}, g.VBIOS.Value, inventory)
		}
		hold(field{name: FieldGPUCount, model: model}, strconv.Itoa(inventory.cardCount()), inventory)
		for _, rec := range n {
			if routes, size := rec.routeSummary(); routes != "" {
				hold(field{FieldRoutes, model, size}, routes, rec)
				break
			}
		}
	}
	for f, byValue := range holders {
		for _, d := range differences(f, byValue) {
			r.Differences = append(r.Differences, d)
			if d.Verdict == api.Healthy {
				continue
			}
			for _, rec := range byValue[d.Value] {
				faults = append(faults, rec.warning(nil, d.Reason, 1, fmt.Sprintf("GPUs: %s, against %s on %s", d.Value, d.Usual, format.Count(d.UsualNodeCount, "node"))))
			}
		}
	}
	order := []string{FieldGPUCount, FieldDriver, FieldVBIOS, FieldRoutes}
	slices.SortFunc(r.Differences, func(a, b Difference) int {
		return cmp.Or(slices.Index(order, a.Field)-slices.Index(order, b.Field), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Value, b.Value))
	})
	return faults
}

func differences(f field, byValue map[string][]*record) (found []Difference) {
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
		d := Difference{Field: f.name, Model: f.model, Value: value, Usual: usual, UsualNodeCount: most, Verdict: api.Healthy}
		for _, n := range nodes {
			d.Hosts = append(d.Hosts, n.Host)
		}
		// Not unhealthy: the node may have been built so, or asked to test only some GPUs.
		if f.name == FieldGPUCount && 2*most > voters && nodes[0].cardCount() < byValue[usual][0].cardCount() {
			d.Verdict, d.Reason = api.Degraded, reasonFewerGPUs
		}
		found = append(found, d)
	}
	return found
}

// mostCommon breaks a tie in favour of the lowest value, so that runs agree.
func mostCommon(votes map[string]int) (winner string, most int) {
	for value, count := range votes {
		if count > most || count == most && value < winner {
			winner, most = value, count
		}
	}
	return winner, most
}
