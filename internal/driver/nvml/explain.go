package nvml

import (
	"context"
	"errors"
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/host"
)

// A meaning gives the cause, and the next step, for a kind of driver error.
type meaning struct {
	errs        []error
	reason      api.Reason
	cause, next string
}

// NotReadyAdvice is the next step for both causes of CUDA's error 802.
const NotReadyAdvice = "See 'systemctl status nvidia-fabricmanager'; its version must match the driver's. " +
	"With confidential computing, attest the GPU, and see that 'nvidia-smi conf-compute -grs' says ready"

var meanings = []meaning{
	{
		[]error{nvml.ERROR_LIBRARY_NOT_FOUND}, api.ReasonNoDriver,
		"no NVIDIA driver is installed", "Install it or, in a container, pass the GPUs in (docker run --gpus all)",
	},
	{
		[]error{nvml.ERROR_DRIVER_NOT_LOADED}, api.ReasonNoDriver,
		"the NVIDIA kernel module is not loaded", "Run 'sudo modprobe nvidia', and if that fails see 'dmesg'",
	},
	{
		[]error{cuda.ErrNoLibrary, cuda.StubLibrary}, api.ReasonNoCUDA, "the driver's CUDA library is missing",
		"Install the package that holds libcuda.so.1, and keep toolkit stubs off LD_LIBRARY_PATH; a container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility",
	},
	{
		[]error{nvml.ERROR_LIB_RM_VERSION_MISMATCH, cuda.SystemDriverMismatch}, api.ReasonVersionMismatch,
		"the driver's libraries and its kernel module differ in version", "The hardware is not at fault. Reload the nvidia modules, or reboot",
	},
	{
		[]error{cuda.CompatNotSupported}, api.ReasonVersionMismatch,
		"a forward-compatibility libcuda is loaded that this GPU does not support", "The hardware is not at fault. Take cuda-compat off the library path",
	},
	{
		[]error{cuda.SystemNotReady}, api.ReasonFabricNotReady,
		"CUDA is waiting for the NVSwitch fabric, or for a confidential-computing GPU to be set ready", NotReadyAdvice,
	},
	{
		[]error{cuda.ErrInitUnknown}, api.ReasonDriverError, "CUDA cannot start",
		"Stop what uses the GPUs and run 'sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm'. If that does not help, look for NVRM lines in 'dmesg'",
	},
	{
		[]error{nvml.ERROR_GPU_IS_LOST, errUnreachable}, api.ReasonGPULost,
		"the GPU is lost", "Reboot, and if it happens again have its seating and power inspected",
	},
	{
		[]error{nvml.ERROR_RESET_REQUIRED}, api.ReasonResetRequired,
		"the GPU needs a reset", "Drain it and run 'sudo nvidia-smi --gpu-reset', or reboot",
	},
	{
		[]error{nvml.ERROR_INSUFFICIENT_POWER}, api.ReasonPowerCables,
		"the GPU lacks external power", "Have its power cables inspected",
	},
	{
		[]error{cuda.ECCUncorrectable}, api.ReasonUncorrectableECC,
		"an uncorrectable ECC error stopped the test", "Drain the GPU, reset it and test again",
	},
	{
		[]error{nvml.ERROR_GPU_NOT_FOUND, cuda.NoDevice}, api.ReasonNoGPU,
		"the driver finds no GPU", "See whether 'lspci -d 10de:' and 'nvidia-smi' show one",
	},
	{
		[]error{nvml.ERROR_NO_PERMISSION, nvml.ERROR_OPERATING_SYSTEM}, api.ReasonDenied,
		"this process may not use the GPU", "Check the permissions of /dev/nvidia* and the device cgroup",
	},
	{
		[]error{cuda.DeviceUnavailable}, api.ReasonBusy,
		"the GPU refused a context", "See its compute mode and its processes in 'nvidia-smi'; if it is idle and not exclusive, see 'dmesg'",
	},
	{
		[]error{cuda.OutOfMemory}, api.ReasonNoMemory,
		"too little GPU memory is free", "Test again when the GPU is idle",
	},
	{
		[]error{nvml.ERROR_FUNCTION_NOT_FOUND, cuda.ErrNoFunction}, api.ReasonDriverError,
		"the driver lacks a function that gpud needs", "Upgrade it to R525 or later",
	},
	{[]error{context.DeadlineExceeded}, api.ReasonTimeout, "time ran out", "Allow more with --timeout"},
	{[]error{context.Canceled}, api.ReasonInterrupted, "interrupted", "Run it again for a verdict"},
}

// Explain turns an error into a stable reason, and a message with the next step.
func Explain(err error) *api.Problem {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem
	}
	found := meaning{reason: api.ReasonDriverError, cause: "a driver call failed", next: "Look for NVRM lines in 'dmesg', and try again"}
	for _, m := range meanings {
		if isAny(err, m.errs...) {
			found = m
			break
		}
	}
	evidence := " (" + err.Error() + ")"
	switch found.reason {
	case api.ReasonTimeout, api.ReasonInterrupted:
		evidence = ""
	case api.ReasonVersionMismatch:
		if module, library := host.ModuleVersion(), host.LoadedLibraryVersion(); module != "" && library != "" {
			found.cause += fmt.Sprintf(": module %s, library %s", module, library)
		}
	case api.ReasonFabricNotReady:
		if host.JustBooted() {
			found.reason = api.ReasonStarting
			found.next = "The machine has just booted; try again in a few minutes"
		}
	}
	return &api.Problem{Code: found.reason, Message: found.cause + evidence + ". " + found.next + "."}
}
