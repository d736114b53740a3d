package device

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
)

func fourGPUs() (gpus []api.GPU) {
	for i, start := range []string{"aa11", "aa22", "bb33", "cc44"} {
		gpus = append(gpus, api.GPU{Identity: api.Identity{Index: i, UUID: api.UUID("GPU-" + start + "0000-0000-0000-0000-000000000000")}})
	}
	return gpus
}

func shown(value string) (indices []int, dropped bool) {
	visible, err := Visible(value, fourGPUs())
	for _, g := range visible {
		indices = append(indices, g.Index)
	}
	return indices, err != nil
}

// test/driver holds the parser against a real driver, which has only one GPU to show.
func TestVisibleAmongSeveralGPUs(t *testing.T) {
	for value, want := range map[string]string{
		"": "[] false", "3,1": "[3 1] false", "2, 0": "[2 0] false", "3abc,1z": "[3 1] false", "+1,-0": "[1 0] false", "0-2": "[0] false", "1,": "[1] false",
		"-1": "[] true", "9": "[] true", "all": "[] true", `"0,1"`: "[] true", "99999999999999999999": "[] true",
		"1,-1,2": "[1] true", "1,9,2": "[1] true", "1,x,2": "[1] true", "2,0,2": "[] true",
		"GPU-bb": "[2] false", "GPU-aa": "[] true", "GPU-cc,GPU-aa,GPU-bb": "[3] true", "GPU-bb,GPU-bb33": "[] true",
		"GPU-bb,0": "[2] true", "0,GPU-bb": "[0] true", "MIG-GPU-/1/0": "[] true",
	} {
		if indices, dropped := shown(value); fmt.Sprint(indices, dropped) != want {
			t.Errorf("%q shows %v %v, want %s", value, indices, dropped, want)
		}
	}
}

func TestVisibleKeepsAnyOrderAndStopsAtJunk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Permutation([]int{0, 1, 2, 3}).Draw(t, "order")[:rapid.IntRange(1, 4).Draw(t, "count")]
		byUUID := rapid.Bool().Draw(t, "by UUID")
		var entries []string
		for _, index := range want {
			entry := fmt.Sprint(index)
			if byUUID {
				entry = string(fourGPUs()[index].UUID[:rapid.IntRange(7, 40).Draw(t, "length")])
			}
			entries = append(entries, entry)
		}
		if got, _ := shown(strings.Join(entries, ",") + ",x" + rapid.String().Draw(t, "junk")); !slices.Equal(got, want) {
			t.Fatalf("shows %v, want %v", got, want)
		}
	})
}
