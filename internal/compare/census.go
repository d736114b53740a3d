package compare

import (
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/suite"
)

// A census counts a figure that sound nodes share exactly, such as a power limit. Each key is one
// place in one kind of node, so that a node built with unlike slots does not differ from itself.
type census[K comparable] map[K]*tally

func (c census[K]) add(key K, value float64) {
	t := c[key]
	if t == nil {
		t = &tally{}
		c[key] = t
	}
	t.values = append(t.values, value)
}

type tally struct {
	values []float64
	// The rest is filled in at the first judgement.
	counts map[float64]int
	usual  usual
}

// usual is the value of the majority, and how many nodes have it. Both are zero if there is none.
type usual struct {
	value float64
	nodes int
}

func (u usual) holders() string {
	return format.Count(u.nodes, "node")
}

// judge reports whether a value is below the majority's, on few nodes. On more than a quarter, it is a kind of node.
func (t *tally) judge(value float64) (_ usual, isOutlier bool) {
	if t.counts == nil {
		t.counts = map[float64]int{}
		for _, v := range t.values {
			t.counts[v]++
		}
		if majority, ok := suite.Majority(t.values); ok {
			t.usual = usual{majority, t.counts[majority]}
		}
	}
	return t.usual, value < t.usual.value && t.usual.nodes > 0 && t.counts[value] <= max(1, len(t.values)/4)
}

// isSplit reports whether the nodes differ, and too many of them to name any.
func (t *tally) isSplit(value float64) bool {
	u, isOutlier := t.judge(value)
	return !isOutlier && (u.nodes == 0 || value < u.value)
}
