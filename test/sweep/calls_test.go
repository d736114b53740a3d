package sweep

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

// The node has three GPUs. A fault in a call about a card is staged on the last two.
const (
	bystander = iota
	sound
	miscomputing
)

const noGPU = -1

// A setting is a kind of node. Each but the first makes gpud call functions that it otherwise would not.
type setting struct {
	name     string
	scenario []string
	lacks    []string
}

var settings = []setting{
	{name: "plain"},
	{name: "mig", scenario: []string{"gpu 1 mig=0"}},
	{name: "nvlink", scenario: []string{"gpu * arch=80 nvlinks=1,1", "gpu 0 nvlink_ends=1,2", "gpu 1 nvlink_ends=0,2", "gpu 2 nvlink_ends=0,1"}},
	{name: "unloadable", scenario: []string{"call cuModuleLoadData gpu=2 return=209"}},
	{name: "old", lacks: []string{
		"nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetComputeRunningProcesses_v2",
		"nvmlDeviceGetMPSComputeRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses_v2", "nvmlDeviceGetGpuFabricInfoV",
	}},
}

// neverCalled says why the simulator has functions that no command reaches.
var neverCalled = map[string]string{
	"nvmlErrorString":            "go-nvml's, which gpud avoids",
	"cuTensorMapEncodeTiled":     "for the tiled product, which is too slow to simulate in every case; test/cli makes it fail",
	"cuCtxCreate_v2":             "for the test of the peer checks on one card",
	"cuCtxDestroy_v2":            "for the test of the peer checks on one card",
	"cuCtxDisablePeerAccess":     "for nodes of more than eight GPUs; test/cli has one",
	"cuDevicePrimaryCtxGetState": "for programs that use package device",
	"cuCtxGetDevice":             "for programs that use package device",
}

func (s setting) node(t *testing.T, faults []string, lacks ...string) *simtest.Node {
	n := simtest.NewNode(t, slices.Concat([]string{"gpus 3", "gpu * memory=16M", "gpu 2 faulty_sms=1"}, s.scenario, faults)...)
	lacks = append(lacks, s.lacks...)
	if lacks != nil {
		n.RemoveSymbols(lacks...)
	}
	return n
}

// functions lists all that the simulated driver exports.
func functions(t *testing.T) (names []string) {
	libraries, err := filepath.Glob(filepath.Join(os.Getenv("LD_LIBRARY_PATH"), "*.so.1"))
	simtest.Check(t, err)
	for _, path := range libraries {
		library, err := elf.Open(path)
		simtest.Check(t, err)
		symbols, err := library.DynamicSymbols()
		simtest.Check(t, err)
		simtest.Check(t, library.Close())
		for _, s := range symbols {
			if s.Section != elf.SHN_UNDEF && (strings.HasPrefix(s.Name, "cu") || strings.HasPrefix(s.Name, "nvml")) {
				names = append(names, s.Name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// A call is one function, as called about one GPU or about none.
type call struct {
	function string
	gpu      int
}

// A tally is what the simulator has logged.
type tally struct {
	// most counts each call in the process that made it most often.
	most map[call]int
	pids []int
}

func tallyOf(n *simtest.Node) tally {
	all := tally{most: map[call]int{}}
	byProcess := map[int]map[call]int{}
	for line := range strings.Lines(n.Read("calls")) {
		var c call
		var pid int
		if _, err := fmt.Sscanf(line, "%s gpu=%d pid=%d", &c.function, &c.gpu, &pid); err != nil {
			continue // it is still being written
		}
		if byProcess[pid] == nil {
			byProcess[pid] = map[call]int{}
		}
		byProcess[pid][c]++
		all.most[c] = max(all.most[c], byProcess[pid][c])
	}
	all.pids = slices.Collect(maps.Keys(byProcess))
	return all
}

// target says about which GPU, if any, a function's faults are staged.
func (t tally) target(function string) (call, bool) {
	for _, gpu := range []int{sound, miscomputing, noGPU} {
		if c := (call{function, gpu}); t.most[c] > 0 {
			return c, true
		}
	}
	return call{}, false
}
