package health

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// The smallest runs that earn a pass.
var (
	leastSelftest = []string{"selftest", "--only", "model"}
	leastBurn     = []string{"burn", "--duration", "1ms"}
	leastBench    = []string{"bench", "--only", "transform"}
)

const twoSmallGPUs = "gpus 2\ngpu * arch=61 sms=1"

// A fault is staged on a node of two cards, and on gpu 1 if it is a card's.
type fault struct {
	name, scenario, setting, logged string
	// plugged is a card that is on the bus, and that the driver does not list.
	plugged string
	// library is the version in libcuda's file name, beside a module of 550.90.07.
	library string
	// whole is the verdict and the reason for the node, and chosen for --gpu 0.
	whole, chosen string
	// given is how many GPUs a job can have.
	given int
	// needsCUDA marks what select and run cannot see without the daemon, since they do not start CUDA.
	needsCUDA bool
}

var faults = []fault{
	{name: "a reading", scenario: "gpu 1 remapped_rows=0,0,0,1", whole: "unhealthy row_remap_failed", chosen: "healthy", given: 1},
	{name: "an Xid", logged: simtest.Xid(1, 48), whole: "unhealthy xid_48", chosen: "healthy", given: 1},
	{name: "a warning", scenario: "gpu * fabric_state=3\ngpu 1 fabric_status=3", whole: "degraded fabric_degraded", chosen: "healthy", given: 2},
	{name: "a setting", scenario: "gpu 1 power_limit=150", whole: "degraded power_limit_differs", chosen: "healthy", given: 2},
	{name: "a vanished card", plugged: simtest.Slot(2), whole: "unhealthy gpu_missing", chosen: "healthy", given: 2},
	{name: "too few cards", setting: "expect_gpus = 8", whole: "unhealthy missing_gpus", chosen: "healthy", given: 2},
	{name: "the fabric", scenario: "gpu * fabric_state=3\ngpu 1 fabric_status=23", whole: "unhealthy fabric_not_ready", chosen: "unhealthy fabric_not_ready"},
	{
		name: "a component", logged: "nvidia-nvswitch0: SXid (PCI:0000:c5:00.0): 12020, Fatal, Link 3 egress sequence ID error",
		whole: "unhealthy sxid_12020", chosen: "unhealthy sxid_12020",
	},
	{name: "the driver", scenario: "call cuInit return=803", whole: "unhealthy version_mismatch", chosen: "unhealthy version_mismatch", library: "550.54.15"},
	{
		name: "a driver that fails, beside a card's fault", scenario: "call cuInit return=999\ngpu 1 remapped_rows=0,0,0,1",
		whole: "unhealthy row_remap_failed", chosen: "unknown driver_error", needsCUDA: true,
	},
}

func TestCommandsAgree(t *testing.T) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			n := f.stage(t)
			f.checkCommands(n)
			n.Serve("--poll-interval", "1s")
			n.AwaitHealth("the daemon has the fault", func(h api.Health) bool { return brief(h.Outcome) == f.whole })
			f.checkCommands(n)
			f.checkMetrics(n)
		})
	}
}

func (f fault) stage(t *testing.T) *simtest.Node {
	n := simtest.Booted(t, twoSmallGPUs, f.scenario)
	n.Configure(f.setting)
	for _, slot := range []string{simtest.Slot(0), simtest.Slot(1), f.plugged} {
		if slot != "" {
			n.Plug(slot+".0", "0x030200")
		}
	}
	if f.logged != "" {
		n.Printk(f.logged)
	}
	if f.library != "" {
		installCUDALibrary(n, f.library)
	}
	standInForSlurm(n)
	return n
}

// installCUDALibrary names the simulator's library as the driver's installer would.
func installCUDALibrary(n *simtest.Node, version string) {
	n.Write("host/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07  Fri May 31 09:35:42 UTC 2024\n")
	n.RemoveSymbols()
	simtest.Check(n.T, os.Rename(n.Path("lib/libcuda.so.1"), n.Path("lib/libcuda.so."+version)))
	simtest.Check(n.T, os.Symlink("libcuda.so."+version, n.Path("lib/libcuda.so.1")))
}

func TestALibrarysNameAloneRefusesNoJob(t *testing.T) {
	t.Parallel()
	// The module's own version, cuda-compat's, and one that differs but works.
	for version, startsCUDA := range map[string]bool{"550.90.07": false, "580.95.05": false, "550.54.15": true} {
		n := simtest.Booted(t, "gpus 1")
		installCUDALibrary(n, version)
		n.Expect(0, "", "run", "true")
		simtest.Equal(t, "whether CUDA is started for "+version, len(n.Calls("cuInit")) > 0, startsCUDA)
	}
}

func brief(o api.Outcome) string {
	return strings.TrimSpace(string(o.Verdict) + " " + string(o.Reason))
}

func (f fault) checkCommands(n *simtest.Node) {
	for _, command := range [][]string{{"status"}, leastSelftest, leastBurn, leastBench, {"report"}} {
		expectOutcome(n, f.whole, command...)
		expectOutcome(n, f.chosen, slices.Concat(command, []string{"--gpu", "0"})...)
	}
	if n.Daemon != nil || !f.needsCUDA {
		f.checkSelection(n)
	}
	expectDrain(n, f.whole, "gpud-healthcheck")
	expectDrain(n, f.chosen, "gpud-prolog")
}

func expectOutcome(n *simtest.Node, want string, args ...string) {
	n.T.Helper()
	r := n.Run(slices.Concat(args, []string{"--json"})...)
	var o api.Outcome
	simtest.Check(n.T, json.Unmarshal([]byte(r.Stdout), &o))
	what := fmt.Sprintf("%v, with a daemon %v (%s)", args, n.Daemon != nil, o.Detail)
	simtest.Equal(n.T, what, brief(o), want)
	simtest.Equal(n.T, "the exit status of "+what, r.Exit, map[api.Verdict]int{api.Unhealthy: 1, api.Unknown: 3}[o.Verdict])
}

func (f fault) checkSelection(n *simtest.Node) {
	for least, flags := range map[int][]string{1: {"--gpu", "0"}, 2: {"--count", "2"}} {
		if f.given >= least {
			n.Expect(0, "GPU-a000", slices.Concat([]string{"select"}, flags)...)
			n.Expect(0, "", slices.Concat([]string{"run"}, flags, []string{"true"})...)
		} else {
			f.expectRefusal(n, 3, slices.Concat([]string{"select"}, flags))
			f.expectRefusal(n, 125, slices.Concat([]string{"run"}, flags, []string{"true"}))
		}
	}
}

func (f fault) expectRefusal(n *simtest.Node, exit int, args []string) {
	n.T.Helper()
	why := "is unhealthy"
	if strings.HasPrefix(f.chosen, "unknown") {
		why = "a new process cannot use the driver"
	}
	next := "Ask for less"
	if f.given == 0 {
		next = "The fault is the node's"
	}
	r := n.Run(args...)
	simtest.Equal(n.T, fmt.Sprint("the exit status of ", args), r.Exit, exit)
	simtest.Holds(n.T, r.Stderr, why, next)
}

func (f fault) checkMetrics(n *simtest.Node) {
	verdict, reason, _ := strings.Cut(f.whole, " ")
	text := n.Get("/metrics")
	simtest.Holds(n.T, text, fmt.Sprintf("gpud_node_verdict{verdict=%q} 1", verdict))
	if reason != "" {
		simtest.Holds(n.T, text, fmt.Sprintf("reason=%q", reason))
	}
}

// standInForSlurm lets the hooks run with no Slurm. The job has the node's first GPU. Their
// gpud runs one check, and has its JSON's layout taken away, which they must not depend on.
func standInForSlurm(n *simtest.Node) {
	for name, script := range map[string]string{
		"scontrol": `[ "$1" = update ] && echo "$*" >>drains; echo Gres=gpu:2`,
		"slurmd":   `echo 'Gres Name=gpu Count=1 File=/dev/nvidia0'; echo 'Gres Name=gpu Count=1 File=/dev/nvidia1'`,
		"logger":   "",
		"gpud": `case $1 in selftest) set -- "$@" --only model ;; query) exec "$GPUD_REAL" "$@" ;; esac
			"$GPUD_REAL" "$@" | sed 's/^ *//' | tr -d '\n'`,
	} {
		n.Write("scripts/"+name, "#!/bin/sh\n"+script+"\n")
	}
	// Copies are run, since a fork that inherits a file open for writing makes it unfit to run.
	simtest.Check(n.T, n.Program("sh", "-c", "cp -r scripts bin && chmod +x bin/*").Run())
	n.Write("hooks.conf", fmt.Sprintf("GPUD=%[1]s/gpud\nPATH=%[1]s\nRUN_DIR=%[2]s\nPROLOG_LEVEL=standard\nDRAIN_ON='unhealthy unknown degraded error'\n", n.Path("bin"), n.Path("run")))
}

func expectDrain(n *simtest.Node, want, hook string) {
	n.T.Helper()
	root, err := simtest.Root()
	simtest.Check(n.T, err)
	simtest.Check(n.T, os.RemoveAll(n.Path("drains")))
	slurmd := n.With("GPUD_SLURM_CONFIG="+n.Path("hooks.conf"), "GPUD_REAL="+simtest.Binary(), "SLURMD_NODENAME=n1")
	if hook == "gpud-prolog" {
		slurmd = slurmd.With("SLURM_JOB_ID=1", "SLURM_JOB_GPUS=0")
	}
	out, _ := slurmd.Program(filepath.Join(root, "deploy/slurm", hook)).CombinedOutput()
	got := "healthy"
	if _, reason, isDrained := strings.Cut(n.Read("drains"), "Reason=gpud "); isDrained {
		got, _, _ = strings.Cut(reason, ":")
	} else if len(out) > 0 {
		got = "an error"
	}
	verdict, _, _ := strings.Cut(want, " ")
	simtest.Equal(n.T, fmt.Sprintf("%s, with a daemon %v (%s)", hook, n.Daemon != nil, out), got, verdict)
}
