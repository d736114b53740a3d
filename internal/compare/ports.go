package compare

import (
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

func activePorts(ports []api.NetworkPort) (count float64) {
	for _, p := range ports {
		if p.Active {
			count++
		}
	}
	return count
}

// comparePorts judges a port's rate by the ports of its name, since a node's networks may differ in speed.
func (r *Result) comparePorts(nodes []node, split map[string]bool) {
	// A key with no name is that of the count.
	type port struct{ nodeModel, name, model string }
	each := func(visit func(rec *record, key port, value float64)) {
		for _, n := range nodes {
			rec := n.withPorts()
			if rec == nil {
				continue
			}
			model := n.inventory().model()
			visit(rec, port{nodeModel: model}, activePorts(rec.ports))
			for _, p := range rec.ports {
				if p.Active && p.BitsPerSecond > 0 && p.Name != "" {
					visit(rec, port{model, p.Name, p.Model}, p.BitsPerSecond)
				}
			}
		}
	}
	values := census[port]{}
	listed := map[string]bool{}
	each(func(_ *record, key port, value float64) {
		values.add(key, value)
		listed[key.nodeModel] = true
	})
	each(func(rec *record, key port, value float64) {
		reason, name, write := reasonFewerPorts, "active network ports", plain
		if key.name != "" {
			reason, name, write = reasonSlowerPort, "port "+key.name, format.Gigabits
		}
		if u, isOutlier := values[key].judge(value); isOutlier {
			detail := fmt.Sprintf("%s: %s, against %s on %s", name, write(value), write(u.value), u.holders())
			r.OtherOutliers = append(r.OtherOutliers, rec.warning(nil, reason, 1-value/u.value, detail))
		} else if values[key].isSplit(value) {
			split["network ports"] = true
		}
	})

	var without []string
	for _, n := range nodes {
		if n.withPorts() == nil && len(listed) > 0 && listed[n.inventory().model()] {
			without = append(without, n[0].Host)
		}
	}
	if len(without) > 0 {
		r.note("the network ports of %s were not compared, starting with %s: none is listed, as in a container or by an older gpud.",
			format.Count(len(without), "node"), without[0])
	}
}
