package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/simtest"
)

// Each fault is on GPU 1 of 3. The others must still be tested.
func TestOneBrokenGPUHidesNoOther(t *testing.T) {
	for _, c := range []struct {
		fault  string
		exit   int
		reason api.Reason
		says   string
	}{
		{"call nvmlDeviceGetHandleByIndex_v2 gpu=1 return=15", 1, api.ReasonGPULost, "NVML_ERROR_GPU_IS_LOST (15)). Reboot"},
		{"call nvmlDeviceGetHandleByIndex_v2 gpu=1 return=999", 1, api.ReasonGPULost, "NVML_ERROR_UNKNOWN (999)"},
		{"call nvmlDeviceGetEccMode gpu=1 return=15", 1, api.ReasonGPULost, "nvmlDeviceGetEccMode"},
		{"call nvmlDeviceGetName gpu=1 return=16", 1, api.ReasonResetRequired, "--gpu-reset"},
		{"call nvmlDeviceGetTotalEccErrors gpu=1 nth=2 return=15", 1, api.ReasonGPULost, "the GPU is lost"},
		{"call nvmlDeviceGetUUID gpu=1 return=999", 3, api.ReasonDriverError, "nvmlDeviceGetUUID"},
		{"call nvmlDeviceGetSerial gpu=1 crash", 3, api.ReasonCrashed, "died during nvmlDeviceGetSerial"},
		{"call cuLaunchKernel gpu=1 crash", 3, api.ReasonCrashed, "died during kldiv (SIGSEGV"},
		{"call cuLaunchKernel gpu=1 exit=0", 3, api.ReasonCrashed, "exit status 0"},
		{"call cuLaunchKernel gpu=1 return=0", 1, api.ReasonWrongResult, "no sign of having run"},
		{"call cuMemcpyDtoH_v2 gpu=1 return=0", 1, api.ReasonWrongResult, "no sign of having run"},
		{"call cuCtxSynchronize gpu=1 return=214", 1, api.ReasonUncorrectableECC, "CUDA_ERROR_ECC_UNCORRECTABLE (214)"},
		{"call cuCtxSynchronize gpu=1 return=700", 3, api.ReasonDriverError, "cuCtxSynchronize: CUDA_ERROR_ILLEGAL_ADDRESS (700)"},
		{"gpu 1 ecc_errors=7 ecc_errors_in_test=2", 1, api.ReasonUncorrectableECC, "2 uncorrectable ECC errors during the test"},
		{"call nvmlDeviceGetTotalEccErrors gpu=1 nth=2 return=999", 3, api.ReasonDriverError, "ecc: a driver call failed"},
		{"gpu 1 faulty_sms=1\ncall cuCtxSynchronize gpu=1 nth=3 crash", 1, api.ReasonWrongResult, "different bits"},
		{"gpu 1 faulty_sms=1\ncall cuCtxSynchronize gpu=1 nth=3 return=719", 1, api.ReasonWrongResult, "different bits"},
		{"gpu 1 faulty_sms=1\ncall cuCtxSynchronize gpu=1 nth=6 crash", 1, api.ReasonWrongResult, "SM 1"},
		{"call cuModuleLoadData gpu=1 return=209", 3, api.ReasonKernelsNotLoaded, "new enough"},
		{"gpu 1 memory=80G used=19G graphics_processes=55:4M", 3, api.ReasonBusy, "19 GiB is held"},
		{"call cuModuleLoadData gpu=1 return=222\nnode cuda=12020", 3, api.ReasonKernelsNotLoaded, "R575 (CUDA 12.9) or later, and this one supports CUDA 12.2"},
		{"call cuModuleLoadData gpu=1 return=209\nnode cuda=11080", 3, api.ReasonKernelsNotLoaded, "R525"},
		{"call cuModuleLoadData gpu=1 return=209\ngpu 1 arch=52", 3, api.ReasonKernelsNotLoaded, "compute capability 6.0"},
		{"call cuDevicePrimaryCtxRetain gpu=1 return=46", 3, api.ReasonBusy, "refused a context"},
		{"call cuDevicePrimaryCtxRetain gpu=1 return=2", 3, api.ReasonNoMemory, "too little GPU memory"},
		{"call cuMemAlloc_v2 gpu=1 return=2", 3, api.ReasonNoMemory, "too little GPU memory"},
		{"gpu 1 compute_mode=2", 3, api.ReasonProhibited, "nvidia-smi -c DEFAULT"},
		{"gpu 1 mig=empty", 3, api.ReasonNoMIGInstances, "no instances"},
		{"call nvmlDeviceGetComputeRunningProcesses_v2 gpu=1 return=999", 3, api.ReasonBusy, "may be in use"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			r := report(simtest.NewNode(t, "gpus 3", c.fault), c.exit, cheap()...)
			wantReasons(t, r, "", c.reason, "")
			simtest.Holds(t, r.Detail, "gpu 1: ", c.says)
		})
	}
}

func TestDriverFaultsBlameNoCard(t *testing.T) {
	for _, c := range []struct {
		fault, uptime string
		exit          int
		reason        api.Reason
		says          string
	}{
		{"call nvmlInit_v2 return=9", "", 3, api.ReasonNoDriver, "modprobe"},
		{"call nvmlInit_v2 return=18", "", 1, api.ReasonVersionMismatch, "hardware is not at fault"},
		{"call nvmlInit_v2 return=999", "", 3, api.ReasonDriverError, "nvmlInit_v2"},
		{"call nvmlInit_v2 crash", "", 3, api.ReasonCrashed, "nvmlInit_v2"},
		{"gpus 0", "", 3, api.ReasonNoGPU, "lspci"},
		{"call nvmlDeviceGetHandleByIndex_v2 return=4", "", 3, api.ReasonDenied, "/dev/nvidia"},
		{"call cuInit return=803", "", 1, api.ReasonVersionMismatch, "Reload the nvidia modules"},
		{"call cuInit return=34", "", 3, api.ReasonNoCUDA, "stubs"},
		{"call cuInit return=802", "9000.5 100.0", 1, api.ReasonFabricNotReady, "nvidia-fabricmanager"},
		{"call cuInit return=802", "9000.5 100.0", 1, api.ReasonFabricNotReady, "conf-compute"},
		{"call cuInit return=802", "40.2 100.0", 3, api.ReasonStarting, "just booted"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, "gpus 2", c.fault)
			n.Write("host/proc/uptime", c.uptime)
			r := report(n, c.exit, cheap()...)
			simtest.Holds(t, r.Detail, c.says)
			if r.Reason != c.reason {
				t.Errorf("the node's reason is %q", r.Reason)
			}
			for _, g := range r.GPUs {
				if g.Verdict != api.Unknown {
					t.Errorf("gpu %d is %s", g.Index, g.Verdict)
				}
			}
			if text := n.Run(cheap()...).Stdout; strings.Count(text, c.says) != 1 {
				t.Errorf("the message should stand once:\n%s", text)
			}
		})
	}
}

func TestError999NamesUVMOnlyAtTheStart(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 1", "call cuInit return=999")
	simtest.Holds(t, report(n, 3, cheap()...).Detail, "cuInit: CUDA_ERROR_UNKNOWN (999)", "modprobe nvidia_uvm")
	n.SetScenario("gpus 1", "call cuModuleLoadData return=999")
	simtest.Equal(t, "a later call names it", strings.Contains(n.Run(cheap()...).Stdout, "nvidia_uvm"), false)
}

func TestMismatchShowsBothVersions(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "call nvmlInit_v2 return=18")
	n.Write("host/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07  Fri May 31 09:35:42 UTC 2024\n")
	n.RemoveSymbols()
	link := n.Dir + "/lib/libnvidia-ml.so.1"
	if os.Rename(link, n.Dir+"/lib/libnvidia-ml.so.550.107.02") != nil || os.Symlink("libnvidia-ml.so.550.107.02", link) != nil {
		t.Fatal("cannot stage the library")
	}
	simtest.Holds(t, report(n, 1, cheap()...).Detail, "module 550.90.07, library 550.107.02")
}

// A broken file stands for an absent one, so that the test holds on a machine with a driver too.
func TestAbsentLibraries(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t)
	n.RemoveSymbols()
	n.Write("lib/libcuda.so.1", "")
	if r := report(n, 3, cheap()...); r.Reason != api.ReasonNoCUDA {
		t.Errorf("%+v", r.Outcome)
	}
	list := simtest.RunJSON[api.List](n, 0, "list")
	if g := list.GPUs[0]; g.SMArch.Value != 90 || g.SMCount.Valid || g.Unavailable["sm_count"] != api.Failed || len(list.Notes) != 1 {
		t.Errorf("%+v", list)
	}

	n.Write("lib/libnvidia-ml.so.1", "")
	simtest.Holds(t, report(n, 3, cheap()...).Detail, "no NVIDIA driver is installed")
	if got := simtest.RunJSON[map[string]api.Problem](n, 3, "list"); got["error"].Code != api.ReasonNoDriver {
		t.Errorf("%+v", got)
	}
}

func TestOldDriversLackFunctions(t *testing.T) {
	t.Parallel()
	full := simtest.NewNode(t, "gpus 1")
	report(full, 0, "selftest", "--only", "pcie")
	essential := regexp.MustCompile(`Init|Count_v2|HandleByIndex|DeviceGetUUID`)
	var optional []string
	for _, line := range full.Calls("nvml") {
		if name, _, _ := strings.Cut(line, " "); !essential.MatchString(name) {
			optional = append(optional, name, strings.Replace(name, "_v2", "_v3", 1), strings.TrimSuffix(name, "_v2"))
		}
	}

	least := simtest.NewNode(t, "gpus 2")
	least.RemoveSymbols(optional...)
	wantReasons(t, report(least, 0, "selftest", "--only", "kldiv,pcie"), "", "")
	if g := simtest.RunJSON[api.List](least, 0, "list").GPUs[1]; g.Name.Valid || g.Unavailable["name"] != api.Unsupported || g.SMArch.Value != 90 {
		t.Errorf("%+v", g)
	}

	older := simtest.NewNode(t, "gpus 2", "gpu 1 processes=7")
	older.RemoveSymbols("nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetComputeRunningProcesses_v2")
	wantReasons(t, report(older, 3, cheap()...), "", api.ReasonBusy)

	for _, name := range []string{"nvmlInit_v2", "nvmlDeviceGetCount_v2", "nvmlDeviceGetUUID", "cuInit", "cuLaunchKernel"} {
		n := simtest.NewNode(t, "gpus 1")
		n.RemoveSymbols(name)
		simtest.Holds(t, report(n, 3, cheap()...).Detail, name, "Upgrade")
	}
}

func TestHangs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault, timeout string
		exit           int
		reasons        []api.Reason
		says           string
	}{
		{"call cuCtxSynchronize gpu=1 hang", "2m", 1, []api.Reason{"", api.ReasonGPUHung, ""}, "gpu 1: the GPU hung: kldiv took over 20s"},
		{"call nvmlDeviceGetEccMode gpu=0 hang", "2m", 1, []api.Reason{api.ReasonGPUHung, "", ""}, "nvmlDeviceGetEccMode took over 20s"},
		{"call cuDevicePrimaryCtxRetain hang", "2m", 3, []api.Reason{api.ReasonDriverHung, api.ReasonDriverHung, api.ReasonDriverHung}, "no GPU answers"},
		{"call cuModuleLoadData gpu=1 hang", "2m", 1, []api.Reason{"", api.ReasonGPUHung, ""}, "loading kernels took over 20s"},
		{"call nvmlShutdown hang", "2m", 0, []api.Reason{"", "", ""}, ""},
		{"call nvmlInit_v2 hang", "2m", 3, nil, "the driver hung: nvmlInit_v2"},
		{"call cuInit gpu=2 hang", "19s", 3, []api.Reason{"", "", api.ReasonTimeout}, "time ran out during starting CUDA"},
		{"call nvmlDeviceGetName gpu=1 hang", "38s", 3, []api.Reason{"", api.ReasonTimeout, ""}, "--timeout"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, "gpus 3", c.fault)
			n.FastForwardHangs()
			r := report(n, c.exit, cheap("--timeout", c.timeout)...)
			wantReasons(t, r, c.reasons...)
			simtest.Holds(t, r.Detail, c.says)
			wantNoChildren(t, n)
		})
	}
}

func TestListAndQueryBlameNoCardWhenAllHang(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"list", "query"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, "gpus 2", "call nvmlDeviceGetEccMode hang")
			n.FastForwardHangs()
			n.Expect(3, "no GPU answers", command, "--gpu", "1")
		})
	}
}

func wantNoChildren(t *testing.T, n *simtest.Node) {
	t.Helper()
	for _, call := range append(n.Calls("nvmlInit"), n.Calls("cuInit")...) {
		_, pid, _ := strings.Cut(call, "pid=")
		simtest.Eventually(t, "child "+pid+" has ended", func() bool {
			commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%s/cmdline", pid))
			return !strings.HasPrefix(string(commandLine), "gpud")
		})
	}
}

func TestChildrenEndWithTheirParent(t *testing.T) {
	for signal, exit := range map[os.Signal]int{os.Kill: -1, os.Interrupt: 3} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			n := simtest.NewNode(t, "gpus 2", "call cuCtxSynchronize hang")
			cmd := n.Command(cheap()...)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			simtest.Eventually(t, "both children hang", func() bool { return len(n.Calls("cuCtxSynchronize")) == 2 })
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			if cmd.ProcessState.ExitCode() != exit {
				t.Errorf("gpud ended with %v", cmd.ProcessState)
			}
			wantNoChildren(t, n)
		})
	}
}

// If the children ran in turn, the second would never be reached.
func TestGPUsAreTestedAtOnce(t *testing.T) {
	t.Parallel()
	n := simtest.NewNode(t, "gpus 8", "call cuDevicePrimaryCtxRetain hang")
	cmd := n.Command(cheap()...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	simtest.Eventually(t, "eight contexts are being made", func() bool { return len(n.Calls("cuDevicePrimaryCtxRetain")) == 8 })
	for _, call := range n.Calls("cuDevicePrimaryCtxRetain") {
		_, pid, _ := strings.Cut(call, "pid=")
		if commandLine, _ := os.ReadFile("/proc/" + pid + "/cmdline"); len(commandLine) == 0 {
			t.Errorf("child %s had ended before the last one began", pid)
		}
	}
}

func BenchmarkContextsThatTakeASecond(b *testing.B) {
	for _, gpus := range []string{"1", "8"} {
		b.Run("gpus="+gpus, func(b *testing.B) {
			n := simtest.NewNode(b, "gpus "+gpus, "call cuDevicePrimaryCtxRetain delay_ms=1000")
			for b.Loop() {
				report(n, 0, cheap()...)
			}
		})
	}
}
