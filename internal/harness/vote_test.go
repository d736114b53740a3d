package harness

import (
	"slices"
	"strings"
	"testing"
)

// Each round gives the slabs in order, as the SM that wrote it and "!" if that was wrong.
func TestBlame(t *testing.T) {
	for name, c := range map[string]struct {
		rounds string
		want   []int
	}{
		"all are right":                       {"0 1 2 3", nil},
		"one SM, once":                        {"0 1! 2 3", []int{1}},
		"the fault follows its SM":            {"0 1! 2 3 | 3 0 1! 2", []int{1}},
		"the fault does not come again":       {"0 1! 2 3 | 3 0 1 2", []int{1}},
		"two SMs":                             {"0! 1 2! 3 | 3 0! 1 2!", []int{0, 2}},
		"the fault stays at its address":      {"0 1! 2 3 | 3 0! 1 2", nil},
		"a bad address, and a bad SM":         {"0 1! 2 3! | 3! 0! 1 2", []int{3}},
		"two bad SMs that share an address":   {"0! 1! 2 3 | 3 0! 1! 2", []int{0, 1}},
		"an address that was right once":      {"0 1! 2 3 | 3 0! 1 2 | 2 3 0 1", []int{0, 1}},
		"an SM that only met the bad address": {"0 1! 2 3 | 0 2! 3 3", []int{1}},
	} {
		var ballots []ballot
		for round := range strings.SplitSeq(c.rounds, "|") {
			for slab, word := range strings.Fields(round) {
				ballots = append(ballots, ballot{int(word[0] - '0'), slab, word[1:]})
			}
		}
		if got := blame(ballots, func(b ballot) bool { return b.results != "" }); !slices.Equal(got, c.want) {
			t.Errorf("%s: blamed %v, want %v", name, got, c.want)
		}
	}
}

func TestMajority(t *testing.T) {
	for results, want := range map[string]rune{"": 0, "a": 'a', "ab": 0, "aab": 'a', "aabb": 0, "abbb": 'b', "aabc": 0, "aaabc": 'a'} {
		bySM := map[int]rune{}
		for sm, result := range results {
			bySM[sm] = result
		}
		if got, ok := majority(bySM); got != want || ok != (want != 0) {
			t.Errorf("%q gave %q, %v", results, got, ok)
		}
	}
}
