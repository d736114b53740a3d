package compare_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/compare"
	"github.com/gpud/gpud/internal/health"
	"github.com/gpud/gpud/internal/simtest"
	"github.com/gpud/gpud/internal/suite"
)

// A machine is what gpud printed on one simulated node.
type machine struct {
	selftest, burn api.Report
	status         api.Health
}

// linkedNode has four GPUs on NVSwitches, three fast ports, a slower one for storage, and one with no cable.
func linkedNode(t *testing.T, secondPortGigabits int, scenario string) *simtest.Node {
	n := simtest.NewNode(t, "gpus 4", "gpu * sms=1 memory=16M arch=80 nvlinks=1,1,1,1 nvlink_group=0", scenario)
	for i, gigabits := range []int{400, secondPortGigabits, 400, 100, 100} {
		n.PlugAdapter(simtest.Adapter{Name: fmt.Sprint("mlx5_", i), PCI: fmt.Sprintf("0000:4%d:00.0", i), Model: fmt.Sprint("board", i/3), Gigabits: gigabits, Uncabled: i == 4})
	}
	return n
}

func selftestOf(n *simtest.Node, checks string) api.Report {
	return simtest.RunJSON[api.Report](n, 0, "selftest", "--seed", "1", "--only", checks)
}

func burnOf(n *simtest.Node) api.Report {
	return simtest.RunJSON[api.Report](n, 0, "burn", "--duration", "100ms")
}

var sound struct {
	sync.Once
	machine
}

func soundMachine(t *testing.T) machine {
	sound.Do(func() {
		n := linkedNode(t, 400, "")
		sound.machine = machine{selftestOf(n, "sm,tensor,model,pcie,memory,peer,allreduce"), burnOf(n), simtest.RunJSON[api.Health](n, 0, "status")}
	})
	if sound.status.Verdict != api.Healthy {
		t.Fatal("the sound node is not healthy")
	}
	return sound.machine
}

// asNode returns a copy under another name, with the spread of sound hardware.
func (m machine) asNode(node int, rng *rand.Rand) machine {
	near := func(deviation float64) float64 { return 1 + deviation*rng.NormFloat64() }
	m.selftest = clone(m.selftest)
	m.burn = clone(m.burn)
	number(&m.selftest, node)
	number(&m.burn, node)
	m.status.Host = m.burn.Host
	m.status.GPUs = slices.Clone(m.status.GPUs)
	inlet := 10 * rng.Float64()
	ring := near(0.02)
	// Copies to the host fall to 75%. Of that, half is taken to be the host's, which all its cards share.
	host := 1 - 0.15*rng.Float64()
	for i := range m.burn.GPUs {
		g := &m.selftest.GPUs[i]
		m.status.GPUs[i].Identity = g.Identity
		g.Load.SMClockMHz = int(float64(g.Load.SMClockMHz) * near(0.01))
		for k := range g.Peers {
			g.Peers[k].BytesPerSecond *= near(0.01)
		}
		for _, c := range g.Checks {
			for _, key := range slices.Sorted(maps.Keys(c.Measurements)) {
				switch {
				case key == suite.ToHostRate:
					c.Measurements[key] *= host * (1 - 0.12*rng.Float64())
				case key == suite.BusRate:
					c.Measurements[key] *= ring
				case slices.ContainsFunc(suite.Speeds, func(s suite.Speed) bool { return s.Key == key && s.Name != "" }):
					c.Measurements[key] *= near(0.015)
				}
			}
		}
		// At the power limit each card finds a clock of its own. Half of the cards stand behind the others.
		burn := m.burn.GPUs[i].Checks[0].Measurements
		silicon := near(0.025)
		for key := range burn {
			if strings.HasSuffix(key, "_flops") || key == suite.MeanSMClock {
				burn[key] *= silicon
			}
		}
		burn[suite.MaxTemperature] += inlet + 15*float64(i%2) + 2*rng.NormFloat64()
	}
	return m
}

func jsonLines(fleet []machine) string {
	var b bytes.Buffer
	for _, m := range fleet {
		for _, part := range []any{m.selftest, m.burn, m.status} {
			if err := json.NewEncoder(&b).Encode(part); err != nil {
				panic(err)
			}
		}
	}
	return b.String()
}

func noisyFleet(t *testing.T, nodes int, seed uint64) []machine {
	rng := rand.New(rand.NewPCG(seed, 0))
	fleet := make([]machine, nodes)
	for i := range fleet {
		fleet[i] = soundMachine(t).asNode(i, rng)
	}
	return fleet
}

// compareInProcess holds the fleet to its first node too, if asked.
func compareInProcess(t *testing.T, fleet []machine, withBaseline bool) compare.Result {
	var baseline *compare.Baseline
	var err error
	if withBaseline {
		path := t.TempDir() + "/good"
		simtest.Check(t, os.WriteFile(path, []byte(jsonLines(fleet[:1])), 0o600))
		baseline, err = compare.ReadBaseline(path)
		simtest.Check(t, err)
	}
	var all compare.Fleet
	simtest.Check(t, all.Read("fleet", strings.NewReader(jsonLines(fleet))))
	r, err := all.Compare(baseline)
	simtest.Check(t, err)
	return r
}

// causes lists findings as in "node03/1:slow", each once.
func causes(findings ...[]compare.Finding) string {
	var list []string
	for _, f := range slices.Concat(findings...) {
		list = append(list, named([]compare.Finding{f})+":"+string(f.Reason))
	}
	slices.Sort(list)
	return strings.Join(slices.Compact(list), " ")
}

func TestPlantedNodesAreNamedAndNoOthers(t *testing.T) {
	t.Parallel()
	fleet := noisyFleet(t, 64, 1)
	rng := rand.New(rand.NewPCG(2, 0))
	plant := func(change func(m *machine), nodes ...int) {
		m := soundMachine(t)
		change(&m)
		for _, node := range nodes {
			fleet[node] = m.asNode(node, rng)
		}
	}
	tested := func(scenario, checks string) func(*machine) {
		return func(m *machine) { m.selftest = selftestOf(linkedNode(t, 400, scenario), checks) }
	}
	plant(func(m *machine) { m.burn = burnOf(linkedNode(t, 400, "gpu * result_ns=2700 temperature=80")) }, 5)
	plant(tested("gpu 1 slow_peers=2", "peer,allreduce"), 11)
	plant(func(m *machine) {
		n := linkedNode(t, 400, "gpu 2 nvlink_group=9 nvlinks=0,0,0,0")
		m.selftest = selftestOf(n, "peer")
		m.burn.GPUs = slices.Clone(m.burn.GPUs)
		m.burn.GPUs[2].Load.NVLinks = m.selftest.GPUs[2].Load.NVLinks
	}, 17)
	plant(tested("gpu * link_generation=3 slot_generation=3", "pcie"), 20, 21, 22, 23, 24)
	plant(tested("gpu 3 power_limit=150", "kldiv"), 38)
	plant(tested("gpu 0 slow_clock=1200", "sm"), 47)
	plant(func(m *machine) { m.status = simtest.RunJSON[api.Health](linkedNode(t, 200, ""), 0, "status") }, 60)

	n := simtest.NewNode(t)
	n.Write("fleet", jsonLines(fleet))
	r := simtest.RunJSON[compare.Result](n, 1, "compare", "--strict", "fleet")
	var want []string
	for gpu := range 4 {
		want = append(want, fmt.Sprintf("node05/%d:slow node05/%[1]d:hot", gpu))
		for node := 20; node < 25; node++ {
			want = append(want, fmt.Sprintf("node%d/%d:slower_link", node, gpu))
		}
	}
	want = append(want, "node11:slow node11/1:slow node17/2:fewer_nvlinks node17/2:slower_route node38/3:lower_power_limit node47/0:slow node60:slower_port")
	want = strings.Fields(strings.Join(want, " "))
	slices.Sort(want)
	// These are the comparison's own, whatever each node made of itself.
	simtest.Equal(t, "outliers", causes(r.SlowOutliers, r.OtherOutliers), strings.Join(want, " "))
	simtest.Equal(t, "nodes and GPUs", [2]int{r.NodeCount, r.GPUCount}, [2]int{64, 256})

	hosts := strings.Split(strings.TrimSpace(n.Expect(1, "", "compare", "--strict", "--hostlist", "fleet")), ",")
	simtest.Equal(t, "the worst", hosts[0], "node17")
	slices.Sort(hosts)
	simtest.Equal(t, "suspects", strings.Join(hosts, " "), "node05 node11 node17 node20 node21 node22 node23 node24 node38 node47 node60")
	text := n.Expect(0, "11 suspects", "compare", "fleet")
	simtest.Holds(t, text, "gpu 0-3\n", "PCIe link: 15.8 GB/s (Gen3 x16 at the card), against 63.0 GB/s on", "power limit: 150 W, against 300 W on 63 nodes",
		"port mlx5_1/1: 200 Gb/s, against 400 Gb/s on 63 nodes", "with gpu 2", "against NV4 on", "SM clock: ")

	n.Write("good", jsonLines(fleet[:1]))
	r = simtest.RunJSON[compare.Result](n, 1, "compare", "--strict", "--baseline", "good", "fleet")
	short := map[string]bool{}
	for _, f := range r.BelowBaseline {
		short[f.Host] = true
	}
	// A power limit is a choice, which a baseline judges only by the speeds that follow from it.
	simtest.Equal(t, "below the baseline", strings.Join(slices.Sorted(maps.Keys(short)), " "), "node05 node11 node17 node20 node21 node22 node23 node24 node47 node60")
}

func TestSoundFleetsRaiseNothing(t *testing.T) {
	t.Parallel()
	// Small fleets are the hardest, since their MAD may happen to be near zero.
	for seed := range uint64(60) {
		nodes := []int{1, 2, 4, 5, 8, 16}[seed%6]
		if seed%20 == 0 {
			nodes = 64
		}
		fleet := noisyFleet(t, nodes, seed)
		for i := range fleet {
			for _, run := range []*api.Report{&fleet[i].selftest, &fleet[i].burn} {
				compare.SiblingSpeeds(run.GPUs)
				health.JudgeRun(run, run.Time)
			}
		}
		if r := compareInProcess(t, fleet, true); r.Verdict != api.Healthy || r.NodeCount != nodes || len(r.Differences) > 0 {
			t.Errorf("seed %d, %d nodes: %+v %+v", seed, r.NodeCount, r.Suspects, r.Differences)
		}
	}
}

func TestWhatStandsOutAmongWholeNodes(t *testing.T) {
	t.Parallel()
	scaleBurn := func(m *machine, factor float64) {
		m.burn.GPUs[0].Checks[0].Measurements[suite.TensorRate] *= factor
	}
	scaleCopies := func(m *machine, isSlow func(from, to int) bool) {
		for i, g := range m.selftest.GPUs {
			for k, p := range g.Peers {
				if isSlow(i, p.To) {
					g.Peers[k].BytesPerSecond /= 2
				}
			}
		}
	}
	link := func(m *machine, gpu int) { check(&m.selftest.GPUs[gpu], "pcie").Measurements[suite.LinkRate] /= 4 }
	for name, c := range map[string]struct {
		change      func(f []machine)
		found, note string
	}{
		"a slow burn": {change: func(f []machine) { scaleBurn(&f[1], 0.5) }, found: "node01/0:slow"},
		"a pulsed burn": {change: func(f []machine) {
			scaleBurn(&f[1], 0.5)
			f[1].burn.GPUs[0].Checks[0].Measurements[suite.Pulsed] = 1
		}, note: "takes 4 comparable GPUs"},
		"a long burn among short ones": {change: func(f []machine) {
			f[1].burn.GPUs[0].Checks[0].DurationSeconds = 600
			f[1].burn.GPUs[0].Checks[0].Measurements[suite.MaxTemperature] += 40
		}, note: "temperatures of 1 GPU were not judged"},
		"an older release's kernels": {change: func(f []machine) {
			for _, g := range f[1].burn.GPUs {
				g.Checks[0].Measurements[suite.TensorRate] /= 2
			}
			f[1].burn.Version, f[1].burn.SpeedRevisions = "v0.1.0", nil
		}, note: "measure them differently: burn SM clock, burn float16 rate"},
		"an older release's memory": {change: func(f []machine) {
			scaleWrites(&f[1].selftest.GPUs[0], 0.5)
			f[1].selftest.Version, f[1].selftest.SpeedRevisions = "v0.1.0", nil
		}, found: "node01/0:slow"},
		"an older release's lack of a load": {change: func(f []machine) { f[1].selftest.GPUs[0].Load, f[1].burn.GPUs[0].Load = api.Load{}, api.Load{} }},
		"NVLinks that could not be read": {change: func(f []machine) {
			f[1].selftest.GPUs[0].Load.NVLinks = api.Optional[int]{}
			f[1].burn.GPUs[0].Load.NVLinks = api.Optional[int]{}
		}},
		"one card slow with all": {change: func(f []machine) { scaleCopies(&f[1], func(a, b int) bool { return a == 2 || b == 2 }) }, found: "node01/2:slow"},
		"every copy slow":        {change: func(f []machine) { scaleCopies(&f[1], func(int, int) bool { return true }) }, found: "node01:slow"},
		"a slow copy to a card with a display": {change: func(f []machine) {
			scaleCopies(&f[1], func(a, b int) bool { return a == 2 || b == 2 })
			f[1].selftest.GPUs[2].SpeedsJudged = false
		}},
		"one narrow slot in every node": {change: func(f []machine) {
			for i := range f {
				link(&f[i], 3)
			}
		}},
		"two nodes of eight in slower slots": {change: func(f []machine) {
			link(&f[1], 0)
			link(&f[2], 0)
		}, found: "node01/0:slower_link node02/0:slower_link"},
		"three of eight": {change: func(f []machine) {
			for i := range 3 {
				link(&f[i], 0)
			}
		}, note: "to be an outlier in: PCIe link"},
		"a higher power limit": {change: func(f []machine) {
			f[1].burn.GPUs[0].Load.PowerLimitWatts, f[1].selftest.GPUs[0].Load.PowerLimitWatts = 400, 400
		}},
		"power limits that a node would not warn of": {change: func(f []machine) {
			for _, r := range []*api.Report{&f[1].burn, &f[1].selftest} {
				r.GPUs[0].Load.PowerLimitWatts *= 0.98
				r.GPUs[1].Load.PowerLimitWatts *= 0.9 // another maker's board
				r.GPUs[1].Load.DefaultPowerLimitWatts *= 0.9
			}
		}},
		"an air-cooled node among liquid-cooled ones": {change: func(f []machine) {
			for i := range f {
				f[i].burn.GPUs[0].Checks[0].Measurements[suite.MaxTemperature] = 40
			}
			f[1].burn.GPUs[0].Checks[0].Measurements[suite.MaxTemperature] = 65
		}},
		"fewer SMs": {change: func(f []machine) { check(&f[1].selftest.GPUs[1], "sm").Measurements[suite.SMCount] = 0.5 }, found: "node01/1:fewer_sms"},
		"a port that is down": {change: func(f []machine) {
			f[1].status.NetworkPorts = slices.Clone(f[1].status.NetworkPorts)
			f[1].status.NetworkPorts[0].Active = false
		}, found: "node01:fewer_ports"},
		"no ports in view": {change: func(f []machine) {
			f[1].status.NetworkPorts, f[1].selftest.NetworkPorts, f[1].burn.NetworkPorts = nil, nil, nil
		}, note: "network ports of 1 node were not compared"},
		"tests of one GPU, and a status of all": {change: func(f []machine) { f[1].selftest.GPUs, f[1].burn.GPUs = f[1].selftest.GPUs[:1], f[1].burn.GPUs[1:2] }},
	} {
		fleet := noisyFleet(t, 8, 1)
		c.change(fleet)
		r := compareInProcess(t, fleet, false)
		if found := causes(r.SlowOutliers, r.OtherOutliers); found != c.found || (r.Verdict == api.Healthy) != (found == "") || !hasNote(r, c.note) || r.NodeCount != 8 {
			t.Errorf("%s: %s on %d nodes, %q; notes %q", name, r.Verdict, r.NodeCount, found, r.Notes)
		}
	}
}
