package driver

import (
	"fmt"
	"sync"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/internal/workload/peer"
)

// One card stands in for several. Two of its contexts can only copy to each other. Within
// one context the kernels reach all memory, as they do that of a direct peer.
func TestPeerChecksRunOnOneCard(t *testing.T) {
	pin(t)
	card := must(nvml.CUDADevices())(t)[0]
	primary := must(card.Device.RetainPrimary())(t)
	second := must(card.Device.NewContext())(t)
	defer func() { simtest.Check(t, second.Destroy()) }()
	simtest.Check(t, cuda.Context(0).MakeCurrent())

	for _, c := range []struct {
		name     string
		contexts []cuda.Context
		ways     string
	}{
		{"two contexts", []cuda.Context{primary, second}, "copies through the host"},
		{"one context", []cuda.Context{primary, primary, primary}, "copies, loads, stores, atomics"},
	} {
		var members []*peer.Member
		for i, context := range c.contexts {
			members = append(members, &peer.Member{Identity: api.Identity{Index: i}, Device: card, Context: context})
		}
		t.Run(c.name, func(t *testing.T) {
			judge := testAmong(t, members, api.Deep, "")
			for _, name := range []string{checks.Peer, checks.AllReduce} {
				got := judge.Check(name, 1)
				t.Log(name, got.Detail)
				simtest.Equal(t, got.Detail, got.Status, api.Pass)

				got = testAmong(t, members, api.Standard, name).Check(name, 1)
				simtest.Equal(t, "with a bit injected: "+got.Detail, fmt.Sprint(got.Status, got.Intermittent), fmt.Sprint(api.Fail, true))
				simtest.Holds(t, got.Detail, "1 wrong word")
			}
			simtest.Holds(t, judge.Check(checks.Peer, 0).Detail, c.ways, "with all GPUs at once")
			simtest.Holds(t, judge.Check(checks.AllReduce, 0).Detail, "beside tensor work")
		})
	}
}

func testAmong(t *testing.T, members []*peer.Member, level api.Level, inject string) *peer.Judge {
	plan := must(checks.NewPlan(level, nil, api.Some[uint64](1), inject))(t)
	results := peer.NewResults()
	var mutex sync.Mutex
	simtest.Check(t, peer.Test(t.Context(), members, plan, peer.Task{}, func(p peer.Progress) {
		mutex.Lock()
		defer mutex.Unlock()
		results.Add(p)
	}))
	return peer.NewJudge(results, nil, nil)
}
