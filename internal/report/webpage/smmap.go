package webpage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
)

// An smMap is a square for each SM id. The sound and the unseen ones are each one path.
type smMap struct {
	Width, Height int
	Sound, Unseen string
	Marks         []smMark
	Rows          []label
	// Wrong and Slow name the marked SMs, and Count all that were seen.
	Wrong, Slow, Count string
	Beyond             int
}

type smMark struct {
	X, Y, ID int
	IsWrong  bool
}

type label struct {
	X, Y float64
	Text string
}

// mapOf returns nil if no SM was seen.
func mapOf(tests []*api.GPUReport) *smMap {
	const (
		mostSMs               = 1024
		perRow, pitch, margin = 20, 17, 28
		sound, slow, wrong    = 1, 2, 3
		square                = "M%d %dh12v12h-12z"
	)
	state := map[int]int{}
	beyond := map[int]bool{}
	mark := func(ids []int, as int) {
		for _, id := range ids {
			if id < 0 || id >= mostSMs {
				beyond[id] = true
			} else {
				state[id] = max(state[id], as)
			}
		}
	}
	for _, r := range tests {
		mark(r.SMs, sound)
		for _, c := range r.Checks {
			mark(c.SlowSMs, slow)
			mark(c.BadSMs, wrong)
		}
	}
	if len(state) == 0 {
		return nil
	}

	last := slices.Max(slices.Collect(maps.Keys(state)))
	m := &smMap{Width: margin + perRow*pitch, Height: (last/perRow + 1) * pitch, Count: format.Count(len(state), "SM"), Beyond: len(beyond)}
	var paths [2]strings.Builder
	var named [wrong + 1][]int
	for id := range last + 1 {
		x, y := margin+id%perRow*pitch+2, id/perRow*pitch+2
		if id%perRow == 0 {
			m.Rows = append(m.Rows, label{margin - 5, float64(y + 10), fmt.Sprint(id)})
		}
		if s := state[id]; s <= sound {
			fmt.Fprintf(&paths[s], square, x, y)
		} else {
			m.Marks = append(m.Marks, smMark{x, y, id, s == wrong})
			named[s] = append(named[s], id)
		}
	}
	m.Unseen = paths[0].String()
	m.Sound = paths[sound].String()
	if named[wrong] != nil {
		m.Wrong = format.SMs(named[wrong])
	}
	if named[slow] != nil {
		m.Slow = format.SMs(named[slow])
	}
	return m
}
