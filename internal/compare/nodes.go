package compare

import (
	"cmp"
	"slices"

	"github.com/gpud/gpud/api"
)

// A node holds one machine's records without their repeats, the newest first.
type node []*record

// groupByNode takes records that are sorted by host, and then newest first. It numbers their nodes,
// and returns the repeats apart. The name alone does not tell nodes apart, since containers may share one.
func groupByNode(records []*record) (nodes []node, repeats map[*record]bool) {
	type card struct {
		host string
		uuid api.UUID
	}
	repeats = map[*record]bool{}
	newest := map[string]*record{}
	nodeOfCard := map[card]int{}
	for _, r := range records {
		key := []byte(r.Host + "\x00" + string(r.kind))
		// A record with no GPU, as when the driver is down, belongs to the first node of its name.
		cards := []card{{host: r.Host}}
		for i := range r.gpus {
			key = append(append(key, 0), r.gpus[i].UUID...)
			if uuid := cmp.Or(r.gpus[i].ParentUUID, r.gpus[i].UUID); uuid != "" {
				cards = append(cards, card{r.Host, uuid})
			}
		}
		if newer := newest[string(key)]; newer != nil {
			r.node = newer.node
			repeats[r] = true
			continue
		}
		newest[string(key)] = r

		r.node = len(nodes)
		for _, c := range cards {
			number, isKnown := nodeOfCard[c]
			if isKnown && (c.uuid != "" || len(cards) == 1 || len(nodes[number][0].gpus) == 0) {
				r.node = number
			}
		}
		if r.node == len(nodes) {
			nodes = append(nodes, nil)
		}
		nodes[r.node] = append(nodes[r.node], r)
		for _, c := range cards {
			if _, isKnown := nodeOfCard[c]; !isKnown {
				nodeOfCard[c] = r.node
			}
		}
	}
	return nodes, repeats
}

// inventory returns, of the newest record of each kind, the one with the most cards: a test may have been of only some.
func (n node) inventory() *record {
	most := n[0]
	kinds := []api.RunKind{most.kind}
	for _, r := range n[1:] {
		if slices.Contains(kinds, r.kind) {
			continue
		}
		kinds = append(kinds, r.kind)
		if r.cardCount() > most.cardCount() {
			most = r
		}
	}
	return most
}

// withPorts returns the newest record that lists ports, or nil.
func (n node) withPorts() *record {
	for _, r := range n {
		if len(r.ports) > 0 {
			return r
		}
	}
	return nil
}

// status returns the newest, or nil.
func (n node) status() *record {
	for _, r := range n {
		if r.kind == kindStatus {
			return r
		}
	}
	return nil
}
