package lease_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/device"
	"github.com/gpud/gpud/internal/errcode"
	"github.com/gpud/gpud/internal/simtest"
)

const programRole = "program"

// program is a user's. It prints what "gpud select" would, or else an error's code and text.
func program(library, encodedNeeds string) error {
	var clients client.Needs
	var devices device.Needs
	err := errors.Join(json.Unmarshal([]byte(encodedNeeds), &clients), json.Unmarshal([]byte(encodedNeeds), &devices))
	if err != nil {
		return err
	}
	var selection api.Selection
	if library == "client" {
		selection, err = client.New("").Select(context.Background(), clients)
	} else {
		selection, err = device.Pick(context.Background(), devices)
	}
	code := errcode.Of(err)
	if noFit, ok := errors.AsType[*device.NoFitError](err); ok {
		code = map[bool]api.Reason{false: api.ReasonBusy, true: api.ReasonNoFit}[noFit.Lasting]
	}
	if err != nil {
		fmt.Printf("%s: %v\n", code, err)
		os.Exit(3)
	}
	_, err = fmt.Println(selection.VisibleDevices)
	return err
}

func startProgram(n *simtest.Node, library, needs string) *simtest.Job {
	self, err := os.Executable()
	simtest.Check(n.T, err)
	return n.ProgramJob(self, programRole, library, "{"+needs+"}")
}

// allChoose holds each library that can answer, and then the command, to one choice.
func allChoose(n *simtest.Node, needs, flags string, want ...int) {
	n.T.Helper()
	startProgram(n, "device", needs).Prints(uuids(want...) + "\n")
	if n.Daemon != nil {
		startProgram(n, "client", needs).Prints(uuids(want...) + "\n")
	}
	n.Job(append([]string{"select"}, strings.Fields(flags)...)...).Prints(uuids(want...) + "\n")
}

func bothRefuse(n *simtest.Node, needs string, phrases ...string) {
	n.T.Helper()
	startProgram(n, "device", needs).Exits(3, phrases...)
	startProgram(n, "client", needs).Exits(3, phrases...)
}

func TestLibrariesChooseAsTheCommandDoes(t *testing.T) {
	for name, c := range map[string]struct {
		scenario, env, needs, flags, log string
		want                             []int
	}{
		"not busy":                 {scenario: "gpu 0 processes=7:1M\ngpu 1 mps_processes=8\ngpu 2 used=40M", want: []int{3}},
		"not faulty":               {scenario: "call nvmlDevice* gpu=0 return=15\ngpu 1 remapped_rows=0,0,0,1", log: simtest.Xid(2, 48), want: []int{3}},
		"whole, and graphics last": {scenario: "gpu 0 mig=0\ngpu 1 compute_mode=2\ngpu 2 display", want: []int{3}},
		"unexplained work last":    {scenario: "gpu 0 utilization=98\ngpu 1 utilization=20\ngpu 2 utilization=19", want: []int{2}},
		"the needs": {
			scenario: "gpu 0 arch=80\ngpu 1 ecc=0\ngpu 2 memory=32M", want: []int{3},
			needs: `"MinSMArch":86, "MinFreeBytes":41943040, "Features":["ecc","cooperative-launch"]`,
			flags: "--min-capability 8.6 --min-free 40MiB --require ecc,cooperative-launch",
		},
		"the best connected": {
			scenario: "gpu 0 pcie_switch=a\ngpu 2 pcie_switch=a\ngpu 1 nvlink_group=a\ngpu 3 nvlink_group=a", needs: `"Count":2`, flags: "--count 2", want: []int{1, 3},
		},
		"CUDA's order": {scenario: "node cuda_order=2,0,1,3", env: "CUDA_VISIBLE_DEVICES=3,0", needs: `"Count":2`, flags: "--count 2", want: []int{3, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, 4, c.scenario)
			n.Boot("first")
			n.Printk(c.log)
			allChoose(n.With(strings.Fields(c.env)...), c.needs, c.flags, c.want...)
			n.Serve()
			allChoose(n.With(strings.Fields(c.env)...), c.needs, c.flags, c.want...)
		})
	}
}

func TestLibrariesHeedStoredFindingsAndLeases(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3, "gpu 0 faulty_sms=1")
	n.Boot("first")
	n.Expect(1, "", "selftest", "--gpu", "0", "--only", "kldiv")
	allChoose(n, "", "", 1)
	startProgram(n, "client", "").Exits(3, "no_daemon")

	n.Serve()
	inner := n.ShellJob("sh", `gpud run -- sh -c 'echo $GPUD_LEASE; cat'`).FirstLine()
	allChoose(n, "", "", 2)
	allChoose(n.With("GPUD_LEASE="+inner), "", "", 1)
	bothRefuse(n, `"Count":2`, "busy: need 2 GPUs", "gpu 0: not usable: it is unhealthy", "gpu 1: leased to sh")
	bothRefuse(n, `"Count":3`, "no_fit: need 3 GPUs")
	bothRefuse(n, `"Features":["wings"]`, `no feature "wings"`)
	startProgram(n, "client", `"Count":-1`).Exits(3, "usage: ", "count")

	// A job's indices count only the devices that it has.
	n.Write("host/dev/nvidia2", "")
	startProgram(n.With("CUDA_VISIBLE_DEVICES=0"), "client", "").Prints(uuids(2) + "\n")

	n.Expect(0, "", "pause")
	bothRefuse(n, "", "paused: ")
}

func TestLibrariesWaitForASelftest(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.Serve()
	n.SetScenario("call cuLaunchKernel wait")
	test := startSelftest(n)
	n.AwaitCall("cuLaunchKernel")
	var waiting []*simtest.Job
	for _, library := range []string{"device", "client"} {
		before := len(n.Calls("nvmlInit"))
		waiting = append(waiting, startProgram(n, library, ""))
		simtest.Eventually(t, library+" reads the GPU again", func() bool { return len(n.Calls("nvmlInit")) >= before+3 || waiting[len(waiting)-1].Ended() })
	}
	n.SetScenario()
	test.Exits(0)
	for _, job := range waiting {
		job.Prints(uuids(0) + "\n")
	}
}

func TestPickStaysOffACardThatTheDaemonFoundHung(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2, "call nvmlDeviceGetUtilizationRates gpu=0 hang")
	n.FastForwardHangs()
	n.Serve()
	n.AwaitFindings(api.Unhealthy, "0:gpu_hung")
	allChoose(n, "", "", 1)
}

func TestTheDaemonsRefusalShowsNoMoreThanProc(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1, "gpu 0 processes=4101:1M")
	n.StageProcess(simtest.Process{PID: 4101, Name: "secret", UID: 1001, User: "alice"})
	n.MountProc("hidepid=invisible")
	n.Serve()
	startProgram(n, "client", "").Exits(3, "secret (pid 4101, user alice)")

	self, err := os.ReadFile("/proc/self/exe")
	simtest.Check(t, err)
	simtest.Check(t, os.WriteFile(n.Path("program"), self, 0o755))
	n.As(1002).ProgramJob(n.Path("program"), programRole, "client", "{}").Exits(3, "in use by pid 4101")
}
