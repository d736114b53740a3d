package lease_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func TestChoice(t *testing.T) {
	for name, c := range map[string]struct {
		scenario, env, flags string
		want                 []int
	}{
		"the first by default":    {want: []int{0}},
		"not lost or unreadable":  {scenario: "call nvmlDeviceGetHandleByIndex_v2 gpu=0 return=15\ncall nvmlDeviceGetUUID gpu=1 return=999", want: []int{2}},
		"not one that crashes":    {scenario: "call nvmlDeviceGetName gpu=0 crash", want: []int{1}},
		"not MIG or prohibited":   {scenario: "gpu 0 mig=empty\ngpu 1 mig=0,2\ngpu 2 compute_mode=2", want: []int{3}},
		"not busy":                {scenario: "gpu 0 processes=7:1M\ngpu 1 mps_processes=8\ngpu 2 used=40M", want: []int{3}},
		"not a doubtful list":     {scenario: "call nvmlDeviceGetComputeRunningProcesses_v2 gpu=0 return=999", want: []int{1}},
		"idle and exclusive":      {scenario: "gpu * compute_mode=3\ngpu 0 processes=7", want: []int{1}},
		"graphics last":           {scenario: "gpu 0 display", flags: "--count 3", want: []int{1, 2, 3}},
		"graphics if need be":     {scenario: "gpu 0 display", flags: "--count 4", want: []int{0, 1, 2, 3}},
		"free memory":             {scenario: "gpu 0 used=10M\ngpu 1 memory=32M", flags: "--min-free 60mb", want: []int{2}},
		"capability and features": {scenario: "gpu 0 arch=75\ngpu 1 arch=86", flags: "--min-capability 8 --require FP8,ecc --require cooperative_launch", want: []int{2}},
		"a feature beside MIG":    {scenario: "gpu 0 mig=0", flags: "--require cooperative-launch", want: []int{1}},
		"all that are named":      {flags: "--gpu 3,GPU-aa2", want: []int{3, 1}},
		"some that are named":     {scenario: "gpu 3 processes=7", flags: "--gpu 3,2,1 --count 1", want: []int{2}},
		"NVLink first":            {scenario: "gpu 0 pcie_switch=a\ngpu 2 pcie_switch=a\ngpu 1 nvlink_group=a\ngpu 3 nvlink_group=a numa_node=1", flags: "--count 2", want: []int{1, 3}},
		"then a switch":           {scenario: "gpu 2 pcie_switch=a\ngpu 3 pcie_switch=a", flags: "--count 2", want: []int{2, 3}},
		"then a NUMA node":        {scenario: "gpu 0 numa_node=1\ngpu 3 numa_node=1", flags: "--count 2", want: []int{0, 3}},
		"links unreadable":        {scenario: "gpu 0 numa_node=1\ncall nvmlDeviceGetP2PStatus crash", flags: "--count 2", want: []int{1, 2}},
		"CUDA's order":            {scenario: "node cuda_order=2,0,1,3", env: "CUDA_VISIBLE_DEVICES=0", want: []int{2}},
		"the bus's order":         {scenario: "node cuda_order=2,0,1,3", env: "CUDA_VISIBLE_DEVICES=0 CUDA_DEVICE_ORDER=PCI_BUS_ID", want: []int{0}},
		"the caller's order":      {env: "CUDA_VISIBLE_DEVICES=3,1", flags: "--count 2", want: []int{3, 1}},
		"a Slurm job's view": {
			scenario: "call nvmlDeviceGetHandleByIndex_v2 gpu=0 return=4\ncall nvmlDeviceGetHandleByIndex_v2 gpu=1 return=4\nnode cuda_order=2,3",
			env:      "CUDA_VISIBLE_DEVICES=0", want: []int{2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, 4, c.scenario).With(strings.Fields(c.env)...)
			n.Job(append([]string{"select"}, strings.Fields(c.flags)...)...).Prints(uuids(c.want...) + "\n")
		})
	}
}

func TestOddVisibleDevices(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	for value, want := range map[string][]int{
		"": nil, "-1": nil, "all": nil, "2,0,2": nil, `"0,1"`: nil, "GPU-aa": nil, "GPU-bb,GPU-bb33": nil,
		"2, 0": {2, 0}, "1,-1,2": {1}, "3abc,1z": {3, 1}, "+1,-0": {1, 0}, "0-2": {0}, "GPU-cc,GPU-aa,GPU-bb": {3}, "GPU-bb,0": {2},
	} {
		seen := n.With("CUDA_VISIBLE_DEVICES=" + value)
		seen.Job("select", "--count", strconv.Itoa(len(want)+1)).Exits(3, "CUDA_VISIBLE_DEVICES")
		if want != nil {
			seen.Job("select", "--count", strconv.Itoa(len(want))).Prints(uuids(want...) + "\n")
		}
	}
	startRun(n.With("CUDA_VISIBLE_DEVICES=1"), "--gpu", "0").Exits(125, "hides")
}

func TestACardLostWhileLinksAreReadIsNotChosen(t *testing.T) {
	t.Parallel()
	n := newNode(t, 3, "call nvmlDeviceGetP2PStatus wait return=15")
	choice := n.Job("select", "--count", "2")
	n.AwaitCall("nvmlDeviceGetP2PStatus")
	n.SetScenario("call nvmlDevice* gpu=0 return=15")
	choice.Prints(uuids(1, 2) + "\n")
}

// Utilization lags behind a job's end, so it must not refuse the next job, or a prolog's test.
func TestUtilizationAloneKeepsNothingOffACard(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2, "gpu 0 utilization=98")
	const note = "gpu 0 was chosen though it is at 98% utilization"
	simtest.Equal(t, "the notes on an idle card", n.Run("select").Stderr, "")
	n.Expect(0, note, "select", "--count", "2")
	n.Expect(0, note, "run", "--gpu", "0", "--", "true")
	n.Expect(0, "healthy", "selftest", "--gpu", "0", "--only", "kldiv")
}

func TestACardThatDoesNotAnswerIsNamedDuringTheWait(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"select"}, {"run", "--", "true"}} {
		n := newNode(t, 2, "call nvmlDeviceGetUtilizationRates gpu=1 wait")
		job := n.Job(args...)
		simtest.Check(t, simtest.FastForward(n.AwaitCall("nvmlDeviceGetUtilizationRates gpu=1"), 3*time.Second))
		simtest.Eventually(t, "the notice", func() bool { return strings.Contains(job.Stderr(), "gpu 1 has yet to answer") })
		n.SetScenario()
		job.Exits(0, "gets up to 20 s")
	}
}

func TestEachRefusalIsExplained(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4, "gpu 0 processes=7", "gpu 1 mig=empty", "gpu 2 arch=70", "call nvmlDeviceGetName gpu=3 return=15")
	startRun(n, "--require", "bf16").Exits(125, "gpu 0: in use by pid 7", "gpu 1: partitioned with MIG", "gpu 2: lacks bf16", "gpu 3: not usable: the GPU is lost", "--wait")
	startRun(n, "--require", "bf16", "--count", "2", "--wait", "1h").Exits(125, "Waiting would not help")
	startRun(n, "--min-free", "65M", "--wait", "1h").Exits(125, "gpu 0: has 64 MiB")

	type failure struct{ Error api.Problem }
	busy, never := simtest.RunJSON[failure](n, 3, "select", "--gpu", "0"), simtest.RunJSON[failure](n, 3, "select", "--count", "5")
	if busy.Error.Code != api.ReasonBusy || never.Error.Code != api.ReasonNoFit {
		t.Errorf("the codes are %q and %q", busy.Error.Code, never.Error.Code)
	}
}

func TestSelectHeedsLeasesAndTakesNone(t *testing.T) {
	t.Parallel()
	n := newNode(t, 2)
	hold(n)
	for range 2 {
		if s := simtest.RunJSON[api.Selection](n, 0, "select"); s.VisibleDevices != uuid(1) || s.GPUs[0].Index != 1 {
			t.Errorf("got %+v", s)
		}
	}
}

func TestRestorePutsBackTheEnvironment(t *testing.T) {
	t.Parallel()
	n := newNode(t, 4)
	const script = `env -0 | sort -z >before
		eval "$(gpud select --count 2 --export)" && echo "$CUDA_VISIBLE_DEVICES"
		eval "$(gpud select --export)" && echo "$CUDA_VISIBLE_DEVICES"
		eval "$(gpud select --count 2 --export)" || echo refused
		eval "$(gpud select --restore)" && echo "$CUDA_VISIBLE_DEVICES"
		eval "$(gpud select --restore)"
		eval "$(gpud select --restore)" || echo empty
		env -0 | sort -z | cmp - before && ! test -e harm`
	want := strings.Join([]string{uuids(0, 1), uuid(0), "refused", uuids(0, 1), "empty\n"}, "\n")
	n.ShellJob("sh", script).Prints(want)
	n.With("CUDA_VISIBLE_DEVICES=0,1,'; touch harm; '$(touch harm)\x1b\xff\\\n\n").ShellJob("bash", script).Prints(want)
}

func TestEvalFailsWhenSelectDoes(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1).With("CUDA_VISIBLE_DEVICES=")
	for _, flags := range []string{"--export", "--export --count x", "--bogus --export", "--export extra", "--export --json", "--restore --count 1"} {
		n.ShellJob("sh", `eval "$(gpud select `+flags+`)" || echo "failed [${CUDA_VISIBLE_DEVICES-unset}]"`).Prints("failed []\n")
	}
}
