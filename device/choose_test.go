package device_test

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/device"
)

func freeCandidates(count int) []device.Candidate {
	all := make([]device.Candidate, count)
	for i := range all {
		all[i].Index, all[i].UUID, all[i].Links = i, api.UUID(fmt.Sprint("GPU-", i)), map[api.UUID]device.Link{}
	}
	return all
}

func chosenIndices(gpus []api.GPU) (indices []int) {
	for _, g := range gpus {
		indices = append(indices, g.Index)
	}
	return indices
}

func TestChooseTakesTheFirstThatFitOrExplainsEveryOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := freeCandidates(rapid.IntRange(0, 8).Draw(t, "gpus"))
		needs := device.Needs{Count: rapid.IntRange(1, 4).Draw(t, "count"), MinFreeBytes: 100, MinSMArch: 80, Features: []device.Feature{device.FeatureECC}}
		var fit []int
		passing := 0
		for i := range all {
			c := &all[i]
			c.FreeBytes, c.UsedBytes, c.SMArch, c.ECC = api.Some[uint64](100), api.Some[uint64](0), api.Some(80), api.Some(true)
			flaws := []func(){
				func() { fit = append(fit, i) },
				func() { c.Busy, passing = "in use", passing+1 },
				func() { c.FreeBytes.Value, c.UsedBytes.Value, passing = 99, 1, passing+1 },
				func() { c.FreeBytes.Value = 99 },
				func() { c.FreeBytes.Valid = false },
				func() { c.Problem = &api.Problem{Message: "lost"} },
				func() { c.UUID = "" },
				func() { c.MIG = api.Some(true) },
				func() { c.ParentUUID = "GPU-parent" },
				func() { c.ComputeMode = api.Some(api.ComputeProhibited) },
				func() { c.SMArch.Value = 75 },
				func() { c.ECC.Value = false },
				func() { c.ECC = api.Optional[bool]{} },
			}
			flaws[max(0, rapid.IntRange(-8, len(flaws)-1).Draw(t, "flaw"))]()
		}

		gpus, err := device.Choose(needs, all)
		if len(fit) >= needs.Count {
			if got := chosenIndices(gpus); err != nil || !slices.Equal(got, fit[:needs.Count]) {
				t.Fatalf("chose %v (%v), and %v fit", got, err, fit)
			}
			return
		}
		noFit, ok := errors.AsType[*device.NoFitError](err)
		if !ok || gpus != nil || len(noFit.Refusals) != len(all)-len(fit) || noFit.Lasting != (len(fit)+passing < needs.Count) {
			t.Fatalf("got %v and %#v, with %d fit and %d busy", gpus, err, len(fit), passing)
		}
	})
}

func TestNoSetIsBetterConnected(t *testing.T) {
	links := []device.Link{device.NVLink, device.PCIeSwitch, device.NUMANode, ""}
	rapid.Check(t, func(t *rapid.T) {
		all := freeCandidates(rapid.IntRange(2, 8).Draw(t, "gpus"))
		count := rapid.IntRange(2, len(all)).Draw(t, "count")
		// One link outweighs all 28 that are a step better.
		weights := map[uint]int{}
		for i := range all {
			for j := range i {
				rank := rapid.IntRange(0, 3).Draw(t, "link")
				all[i].Links[all[j].UUID], weights[1<<i|1<<j] = links[rank], 1<<(5*rank)
			}
		}
		weigh := func(set uint) (sum int) {
			for pair, weight := range weights {
				if set&pair == pair {
					sum += weight
				}
			}
			return sum
		}

		gpus, err := device.Choose(device.Needs{Count: count}, all)
		var chosen uint
		for _, g := range gpus {
			chosen |= 1 << g.Index
		}
		if bits.OnesCount(chosen) != count {
			t.Fatalf("chose %b (%v)", chosen, err)
		}
		for set := range uint(1) << len(all) {
			if bits.OnesCount(set) == count && weigh(set) < weigh(chosen) {
				t.Fatalf("chose %b, but %b is better", chosen, set)
			}
		}
	})
}

func TestChooseAmongManyFindsAWholeIsland(t *testing.T) {
	all := freeCandidates(64)
	for i := range all {
		for j := i % 16; j < i; j += 16 {
			all[i].Links[all[j].UUID] = device.NVLink
		}
	}
	all[16].Busy = "in use"
	if gpus, err := device.Choose(device.Needs{Count: 4}, all); !slices.Equal(chosenIndices(gpus), []int{1, 17, 33, 49}) {
		t.Errorf("chose %v (%v)", chosenIndices(gpus), err)
	}
}

func TestChooseRefusesWrongNeeds(t *testing.T) {
	for _, needs := range []device.Needs{{Count: -1}, {Features: []device.Feature{"rtx"}}} {
		_, err := device.Choose(needs, freeCandidates(1))
		if _, noFit := errors.AsType[*device.NoFitError](err); err == nil || noFit {
			t.Errorf("%+v gave %v", needs, err)
		}
	}
}

func ExampleChoose() {
	_, err := device.Choose(device.Needs{Features: []device.Feature{device.FeatureBFloat16}}, []device.Candidate{
		{GPU: api.GPU{Identity: api.Identity{Index: 0, UUID: "GPU-a"}, BFloat16: api.Some(false)}},
		{GPU: api.GPU{Identity: api.Identity{Index: 1, UUID: "GPU-b"}, BFloat16: api.Some(true)}, Busy: "in use by pid 7"},
	})
	fmt.Println(err)
	// Output:
	// need 1 GPU, but 0 of 2 can be used
	//   gpu 0: lacks bf16
	//   gpu 1: in use by pid 7
}
