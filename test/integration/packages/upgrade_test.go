//go:build integration

package packages

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

var previous = flag.String("previous", "", "upgrade from the release that 'make dist sim' has built in this `directory`")

// nodeOf returns a simulated node that has a scratch root's gpud, settings and state.
func nodeOf(r *scratchRoot, scenario ...string) *simtest.Node {
	n := simtest.Booted(r.t, scenario...).With("GPUD_CONFIG="+r.path(settings), "GPUD_STATE_DIR="+r.path(filepath.Dir(history)))
	return n.Using(r.path(binary))
}

// keepsFindings is for a sound node with no daemon. Its history has a cleared Xid 74 on gpu 0, a wrong
// result on gpu 1 and an Xid 48 on gpu 2, and its settings make Xid 63 critical.
func keepsFindings(n *simtest.Node) {
	t := n.T
	t.Helper()
	check := func() {
		t.Helper()
		h := simtest.RunJSON[api.Health](n, 1, "status")
		if h.GPUs[0].Verdict != api.Healthy || h.GPUs[1].Reason != api.ReasonWrongResult || h.GPUs[2].Reason != "xid_48" {
			t.Errorf("%s stand: %+v", simtest.Findings(h), h)
		}
		events := simtest.RunJSON[api.Events](n, 0, "events", "--since", "36500d").Events
		isLogged := slices.ContainsFunc(events, func(e api.Event) bool { return e.Xid.Value == 74 })
		isCleared := slices.ContainsFunc(events, func(e api.Event) bool { return e.Kind == api.EventFindingCleared && e.Code == "xid_74" })
		if !isLogged || !isCleared {
			t.Errorf("the Xid 74 or its end is not among %+v", events)
		}
	}
	check()
	n.Serve()
	check()
	// The node itself may have warnings, such as of the ports that a stored history knew.
	n.Expect(0, "Simulated GPU  0000:1b:00.0  healthy", "selftest", "--gpu", "0")
	// The cards now pass every check, which does not clear what they did before.
	report := simtest.RunJSON[api.Report](n, 1, "selftest", "--gpu", "1,2", "--level", "quick")
	for i, reason := range []api.Reason{api.ReasonWrongResult, "xid_48"} {
		g := report.GPUs[i]
		if g.Reason != reason || len(g.Checks) == 0 || slices.ContainsFunc(g.Checks, func(c api.Check) bool { return c.Status == api.Fail }) {
			t.Errorf("%+v", g)
		}
	}
	check()
	simtest.Equal(t, "the severity of Xid 63", simtest.RunJSON[api.XidExplanation](n, 0, "explain", "63").Severity, api.SeverityCritical)
}

// upgrade has an installed release make a history, and a job hold gpu 3. replace then gives the node another gpud.
func upgrade(t *testing.T, replace func(*scratchRoot, *simtest.Node) *simtest.Node) {
	r := newScratchRoot(t, "deb")
	simulator := os.Getenv("LD_LIBRARY_PATH")
	oldSimulator := simulator
	if *previous == "" {
		r.install(older)
	} else {
		packages, err := filepath.Glob(*previous + "/dist/gpud_*_amd64.deb")
		simtest.Check(t, err)
		output(t, r.command(append([]string{"--install"}, packages...)...))
		oldSimulator = *previous + "/bin/sim" // a simulator runs only the kernels of its own release
	}
	const changed = "poll_interval = '100ms'\nexpect_gpus = 4\n[xid_severity]\n63 = 'critical'\n"
	r.write(settings, changed)
	n := nodeOf(r, "gpus 4", "gpu 1 faulty_sms=2").With("LD_LIBRARY_PATH=" + oldSimulator)
	before := n.Expect(0, "", "--version")
	n.Serve()
	n.Expect(1, "SM 2", "selftest", "--gpu", "1", "--only", "sm")
	n.Printk(simtest.Xid(0, 74), simtest.Xid(2, 48))
	n.AwaitFindings(api.Unhealthy, "0:xid_74 1:wrong_result 2:xid_48")
	n.Expect(0, "", "ack", "--gpu", "0", "--note", "reseated")
	n.SetScenario("gpus 4")
	job := n.Job("run", "--gpu", "3", "--", "sh", "-c", "echo held; cat")
	job.FirstLine()

	n = replace(r, n).With("LD_LIBRARY_PATH=" + simulator)
	after := n.Expect(0, "", "--version")
	t.Log("from ", before, "to ", after)
	simtest.Equal(t, "the version is the same", before == after, false)
	simtest.Equal(t, "the settings", read(t, r.path(settings)), changed)
	// A command may come before the daemon's restart.
	simtest.Equal(t, "by the old daemon", simtest.Findings(simtest.RunJSON[api.Health](n, 1, "status")), "1:wrong_result 2:xid_48")
	n.Expect(0, "\nhealthy: 1 GPU", "selftest", "--gpu", "0", "--level", "quick")
	n.StopDaemon(syscall.SIGTERM)

	keepsFindings(n)
	n.Expect(0, "reseated", "events")
	h := n.Health()
	simtest.Equal(t, "by the new daemon", simtest.Findings(h), "1:wrong_result 2:xid_48")
	if len(h.Leases) != 1 || h.Leases[0].PID != api.Some(job.Cmd.Process.Pid) || h.Leases[0].GPUs[0] != h.GPUs[3].UUID {
		t.Errorf("the leases are %+v", h.Leases)
	}
	n.Expect(125, "leased to sh", "run", "--gpu", "3", "--", "true")
	job.Exits(0)
	t.Log(n.Expect(0, "\nhealthy: 2 GPUs, standard level", "selftest", "--gpu", "0,3"))
	t.Log(n.Expect(1, "", "status"))
}

func TestUpgradeKeepsFindingsSettingsAndLeases(t *testing.T) {
	upgrade(t, func(r *scratchRoot, n *simtest.Node) *simtest.Node {
		if *previous == "" {
			r.install(newer)
		} else {
			r.install(older)
		}
		return n
	})
}

func TestInstalledGPUdTakesUpEachStoredHistory(t *testing.T) {
	folders, err := filepath.Glob(checkout(t) + "/test/compat/testdata/stored/*")
	if err != nil || folders == nil {
		t.Fatal("there is nothing stored:", err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			r := newScratchRoot(t, "deb")
			r.write(history, read(t, folder+"/history.db"))
			r.write(settings, strings.ReplaceAll(read(t, folder+"/gpud.toml"), "/proc/self/cwd/state", folder))
			r.install(older)
			keepsFindings(nodeOf(r, "gpus 3", "gpu * nvlinks=1,1 nvlink_group=0")) // a stored baseline has these links
		})
	}
}
