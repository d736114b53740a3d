// Package machines holds every command to a healthy verdict on the sound machines in sim/machines.
package machines

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var kernels = flag.Bool("kernels", false, "also run the commands that simulate every kernel")

func TestMain(m *testing.M) {
	simtest.Main(m)
}

// ports holds what sysfs shows above each card. The other machines hide that.
var ports = map[string][]simtest.Port{
	"aws-p5": {
		{Speed: 16, Width: 8, Vendor: "0x1d0f"}, {Speed: 16, Width: 8, Vendor: "0x1d0f"}, {Speed: 32, Width: 16, Vendor: "0x1d0f"},
	},
	"geforce-desktop": {{Speed: 32, Width: 8}},
}

func boot(t *testing.T, path string) *simtest.Node {
	scenario, err := os.ReadFile(path)
	simtest.Check(t, err)
	n := simtest.Booted(t, string(scenario))
	n.Write("host/proc/uptime", "90000.00 1.00")
	for _, address := range regexp.MustCompile(`pci=0000(\S+)`).FindAllStringSubmatch(string(scenario), -1) {
		n.PlugBehind(strings.ToLower(address[1]), ports[filepath.Base(path)]...)
	}
	plugAdapters(n, filepath.Base(path))
	return n
}

func TestSoundMachinesAreHealthy(t *testing.T) {
	paths, err := filepath.Glob("../../sim/machines/*")
	simtest.Check(t, err)
	if len(paths) == 0 {
		t.Fatal("found no machine")
	}
	commands := []string{"status --strict", "report --strict", "selftest --strict --only pcie,memory,peer"}
	if *kernels {
		commands = append(commands,
			"selftest --strict --level quick", "selftest --strict", "burn --strict --duration 1s", "bench", "report --test --strict --duration 1s --timeout 1h")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			n := boot(t, path)
			for _, command := range commands {
				outcome := simtest.RunJSON[api.Outcome](n, 0, strings.Fields(command)...)
				simtest.Equal(t, command+": "+outcome.Detail, outcome.Verdict, api.Healthy)
			}
			all := fmt.Sprint(len(simtest.RunJSON[api.List](n, 0, "list").GPUs))
			n.Expect(0, "", "query")
			n.Expect(0, "", "select", "--count", all)
			n.Expect(0, "", "run", "--count", all, "--", "true")

			// The slowest rules need 10 samples.
			n.Serve()
			h := n.AwaitPolls(10)
			simtest.Equal(t, "the daemon", string(h.Verdict)+simtest.Findings(h), "healthy")
			n.Expect(0, "healthy", "status", "--strict")
			n.Expect(0, "", "events")
		})
	}
}

func TestABootWithLinksStillTrainingRaisesNothing(t *testing.T) {
	for _, name := range []string{"h100x8", "gb200x4"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := boot(t, "../../sim/machines/"+name)
			trained := n.Read("scenario")
			n.Write("host/proc/uptime", "40.00 1.00")
			n.Write("scenario", trained+"gpu * nvlinks=0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0 nvlink_errors= fabric_state=2\n")
			n.StartDaemon()
			n.AwaitSample(0, "has its links", func(s api.Sample) bool { return s.NVLinks.Valid })
			n.Write("scenario", trained+"gpu 2 nvlinks=1,1,1,1,1,1,1,1,1,0,0,0,0,0,0,0,0,0 fabric_health=0xa5 nvlink_errors=recovery:1:5/s nvlink_ber=symbol:1:0x105\n")
			simtest.Equal(t, "while they train", simtest.Findings(n.AwaitPolls(2)), "")
			n.Write("scenario", trained)
			n.AwaitFindings(api.Healthy, "")
			simtest.Equal(t, "findings in the history", len(n.Events(api.EventFindingRaised)), 0)
		})
	}
}
