package device

import "slices"

// Link is how two GPUs are connected. The zero value is anything further apart than these.
type Link string

// The links, from best to worst.
const (
	NVLink     Link = "nvlink"
	PCIeSwitch Link = "pcie_switch"
	NUMANode   Link = "numa_node"
)

// A cost counts what is wrong with a set, worst first: its last resorts, and then its
// pairs that are far apart, on one NUMA node, and on one switch. The slowest link
// sets the pace of a collective, so no number of good ones makes up for it.
type cost [4]int

func (c cost) below(other cost) bool {
	return slices.Compare(c[:], other[:]) < 0
}

// with returns the cost of a set once gpus[next] has joined it.
func (c cost) with(gpus []Candidate, set []int, next int) cost {
	a := &gpus[next]
	if a.LastResort {
		c[0]++
	}
	for _, member := range set {
		b := &gpus[member]
		link, known := a.Links[b.UUID]
		if !known {
			link, known = b.Links[a.UUID]
		}
		switch {
		case link == NVLink:
		case link == PCIeSwitch:
			c[3]++
		case link == NUMANode, !known && a.NUMANode.Valid && a.NUMANode == b.NUMANode:
			c[2]++
		default:
			c[1]++
		}
	}
	return c
}

// bestConnected returns, in order, the positions of the cheapest count of gpus.
func bestConnected(gpus []Candidate, count int) []int {
	// Sixteen GPUs make at most 12,870 sets.
	const mostToTryAllSets = 16
	s := search{gpus: gpus, count: count}
	if len(gpus) <= mostToTryAllSets {
		s.tryAll(nil, cost{}, 0)
	} else {
		for seed := range gpus {
			s.growFrom(seed)
		}
	}
	return s.best
}

type search struct {
	gpus     []Candidate
	count    int
	best     []int
	bestCost cost
}

func (s *search) tryAll(set []int, c cost, from int) {
	switch {
	case s.best != nil && !c.below(s.bestCost): // a set only gets dearer as it grows
	case len(set) == s.count:
		s.best = slices.Sorted(slices.Values(set))
		s.bestCost = c
	default:
		for next := from; next <= len(s.gpus)-(s.count-len(set)); next++ {
			s.tryAll(append(set, next), c.with(s.gpus, set, next), next+1)
		}
	}
}

// growFrom adds the nearest GPU again and again.
func (s *search) growFrom(seed int) {
	set := []int{seed}
	c := cost{}.with(s.gpus, nil, seed)
	for len(set) < s.count {
		nearest := -1
		least := cost{}
		for next := range s.gpus {
			if slices.Contains(set, next) {
				continue
			}
			if grown := c.with(s.gpus, set, next); nearest < 0 || grown.below(least) {
				nearest, least = next, grown
			}
		}
		set = append(set, nearest)
		c = least
	}
	s.tryAll(set, c, 0)
}
