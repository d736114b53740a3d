package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

func indices(r api.Report) (all []int) {
	for _, g := range r.GPUs {
		all = append(all, g.Index)
	}
	return all
}

func TestChoosingGPUs(t *testing.T) {
	for _, c := range []struct {
		env, gpu string
		want     []int
	}{
		{"", "3, 1,1", []int{1, 3}},
		{"", "GPU-b111,C222,gpu-d", []int{1, 2, 3}},
		{"", "00000000:1B:00.0,3b:00.0,0000:4b:00", []int{0, 2, 3}},
		{"CUDA_VISIBLE_DEVICES=0", "", []int{2}},
		{"CUDA_VISIBLE_DEVICES=0 CUDA_DEVICE_ORDER=PCI_BUS_ID", "", []int{0}},
		{"CUDA_VISIBLE_DEVICES=1,junk,0", "", []int{0}},
		{"CUDA_VISIBLE_DEVICES=GPU-d333,GPU-b", "", []int{1, 3}},
		{"CUDA_VISIBLE_DEVICES=0,1", "2", []int{2}},
	} {
		t.Run(c.env+c.gpu, func(t *testing.T) {
			t.Parallel()
			n, args := simtest.NewNode(t, "node cuda_order=2,0,3,1"), cheap()
			n.Env = append(n.Env, strings.Fields(c.env)...)
			if c.gpu != "" {
				args = cheap("--gpu", c.gpu)
			}
			if got := indices(report(n, 0, args...)); !slices.Equal(got, c.want) {
				t.Errorf("tested %v, want %v", got, c.want)
			}
			for gpu := range 4 {
				if touched := len(n.Calls(fmt.Sprintf("cuDevicePrimaryCtxRetain gpu=%d", gpu))) > 0; touched != slices.Contains(c.want, gpu) {
					t.Errorf("a context on gpu %d: %v", gpu, touched)
				}
			}
		})
	}
}

func TestTheRightCardIsBlamedWhenOrdersDiffer(t *testing.T) {
	t.Parallel()
	r := report(simtest.NewNode(t, "gpus 3", "node cuda_order=2,0,1", "gpu 2 faulty_sms=1"), 1, cheap()...)
	wantReasons(t, r, "", "", api.ReasonWrongResult)
	if g := r.GPUs[2]; g.PCI.Value != "0000:3b:00.0" || g.Serial.Value != "1650000000002" || !strings.HasPrefix(string(g.UUID), "GPU-c222") {
		t.Errorf("%+v", g.Identity)
	}
}

// The lost card gives no UUID, so the list seems to end before it. It must not pass unnoticed.
func TestALostCardNamedByUUIDIsReported(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "call nvmlDeviceGetHandleByIndex_v2 gpu=1 return=15")
	wantReasons(t, report(n, 1, cheap("--gpu", "GPU-b111")...), api.ReasonGPULost)
	n.Env = append(n.Env, "CUDA_VISIBLE_DEVICES=GPU-a000,GPU-b111")
	wantReasons(t, report(n, 1, cheap()...), "", api.ReasonGPULost)
}

func TestCardsOfOtherJobsAreLeftOut(t *testing.T) {
	t.Parallel()
	r := report(simtest.NewNode(t, "gpus 2", "call nvmlDeviceGetHandleByIndex_v2 gpu=0 return=4"), 0, cheap()...)
	if !slices.Equal(indices(r), []int{1}) || len(r.Notes) != 1 {
		t.Errorf("%+v", r)
	}
}

func TestBusyGPUsAreLeftAlone(t *testing.T) {
	t.Parallel()
	var many []string
	for pid := range 100 {
		many = append(many, strconv.Itoa(9000+pid))
	}
	n := simtest.NewNode(t, "gpus 6", "gpu 0 processes=4242:8M", "gpu 1 mps_processes="+strings.Join(many, ","), "gpu 2 used=40M",
		"gpu 3 graphics_processes=77:30M used=32M", "gpu 4 integrated used=40M", "gpu 5 processes=1 compute_mode=3")
	n.Write("host/proc/4242/comm", "train\x1b[2J.py\n")
	r := report(n, 3, cheap()...)
	wantReasons(t, r, api.ReasonBusy, api.ReasonBusy, api.ReasonBusy, "", "", api.ReasonBusy)
	simtest.Holds(t, r.GPUs[0].Detail, `train\x1b[2J.py (pid 4242)`, "--share")
	simtest.Holds(t, r.GPUs[1].Detail, "pid 9000 (as the driver numbers it)", "97 more")
	simtest.Holds(t, r.GPUs[2].Detail, "40 MiB is held")
	if made := n.Calls("cuDevicePrimaryCtxRetain"); len(made) != 2 {
		t.Errorf("contexts were made on %v", made)
	}
	wantReasons(t, report(n, 3, cheap("--share")...), "", "", "", "", "", api.ReasonBusy)
}

func TestSharingRunsOnlyTheQuickLevel(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu 0 processes=4242 slow_sm=1")
	r := report(n, 0, "selftest", "--share", "--level", "standard", "--only", "sm,memory")
	wantReasons(t, r, "", "")
	if shared, idle := r.GPUs[0], r.GPUs[1]; len(shared.Checks) != 1 || shared.SpeedsJudged || shared.Level != api.Quick || len(idle.Checks) != 2 {
		t.Errorf("%+v", r)
	}
	rehearsal := report(n, 3, "selftest", "--share", "--level", "standard", "--gpu", "0", "--inject", "memory")
	wantReasons(t, rehearsal, api.ReasonBusy)
	if r := report(n, 0, cheap("--share")...); r.Level != api.Quick {
		t.Errorf("the level is %s", r.Level)
	}
}

func TestMIGInstancesAreDevicesOfTheirOwn(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 2", "gpu 1 mig=0,2,5 memory_percent=20")
	r := report(n, 0, "selftest", "--only", "sm,memory")
	wantReasons(t, r, "", "", "", "")
	for _, g := range r.GPUs[1:] {
		simtest.Holds(t, string(g.UUID+" of "+g.ParentUUID)+strings.Join(g.NotCovered, ";"), "MIG-7", " of GPU-b111", "this MIG instance has 2 SMs and 33 MiB")
	}
	if list := simtest.RunJSON[api.List](n, 0, "list").GPUs; len(list) != 5 || list[3].SMCount.Value != 2 || !list[1].MIG.Value {
		t.Errorf("%+v", list)
	}

	for value, want := range map[string]api.UUID{
		"1": r.GPUs[1].UUID, string(r.GPUs[3].UUID): r.GPUs[3].UUID, "MIG-" + string(r.GPUs[1].ParentUUID) + "/3/0": r.GPUs[2].UUID,
	} {
		n.Env = append(n.Env, "CUDA_VISIBLE_DEVICES="+value)
		if got := report(n, 0, cheap()...).GPUs; len(got) != 1 || got[0].UUID != want {
			t.Errorf("%s chose %+v", value, got)
		}
	}
}

func TestThereIsNoCapOnGPUs(t *testing.T) {
	t.Parallel()
	list := simtest.RunJSON[api.List](simtest.NewNode(t, "gpus 70"), 0, "list").GPUs
	if len(list) != 70 || list[69].SMCount.Value != 4 {
		t.Errorf("listed %d", len(list))
	}
}
