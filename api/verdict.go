package api

// Verdict is the state of a GPU or a node.
type Verdict string

// The verdicts, from best to worst.
const (
	Healthy   Verdict = "healthy"
	Degraded  Verdict = "degraded"
	Unknown   Verdict = "unknown"
	Unhealthy Verdict = "unhealthy"
)

// WorseThan reports whether v outranks other when a node takes the worst of its
// GPUs. A verdict that this release does not know ranks as Unknown.
func (v Verdict) WorseThan(other Verdict) bool {
	return v.rank() > other.rank()
}

func (v Verdict) rank() int {
	switch v {
	case Healthy:
		return 0
	case Degraded:
		return 1
	case Unhealthy:
		return 3
	default:
		return 2
	}
}

// Reason is a stable code for why something is not healthy, or could not be done.
type Reason string

// Reasons for a GPU or a node to be unhealthy.
const (
	ReasonWrongResult      Reason = "wrong_result"
	ReasonUncorrectableECC Reason = "uncorrectable_ecc"
	ReasonGPULost          Reason = "gpu_lost"
	ReasonGPUHung          Reason = "gpu_hung"
	ReasonResetRequired    Reason = "reset_required"
	ReasonPowerCables      Reason = "power_cables"
	ReasonVersionMismatch  Reason = "version_mismatch"
	ReasonFabricNotReady   Reason = "fabric_not_ready"
	ReasonMissingGPUs      Reason = "missing_gpus"
)

// Reasons for a GPU that computes correctly, or its node, to be degraded.
const (
	ReasonSlow          Reason = "slow"
	ReasonBelowBaseline Reason = "below_baseline"
)

// Reasons for a verdict to be unknown.
const (
	ReasonNoDriver         Reason = "no_driver"
	ReasonNoCUDA           Reason = "no_cuda"
	ReasonNoGPU            Reason = "no_gpu"
	ReasonDenied           Reason = "denied"
	ReasonStarting         Reason = "starting"
	ReasonPaused           Reason = "paused"
	ReasonBusy             Reason = "busy"
	ReasonProhibited       Reason = "compute_prohibited"
	ReasonNoMIGInstances   Reason = "no_mig_instances"
	ReasonNoMemory         Reason = "no_memory"
	ReasonTimeout          Reason = "timeout"
	ReasonInterrupted      Reason = "interrupted"
	ReasonDriverHung       Reason = "driver_hung"
	ReasonDriverError      Reason = "driver_error"
	ReasonCrashed          Reason = "crashed"
	ReasonKernelsNotLoaded Reason = "kernels_not_loaded"
	ReasonSMUnseen         Reason = "sm_unseen"
	ReasonOutOfTolerance   Reason = "out_of_tolerance"
	ReasonGPUsDisagree     Reason = "gpus_disagree"
	ReasonNotInjected      Reason = "not_injected"
	ReasonNothingTested    Reason = "nothing_tested"
)

// Codes of errors that are not about a GPU.
const (
	ReasonUsage  Reason = "usage"  // in flags or settings
	ReasonFailed Reason = "failed" // any other, such as a full disk
)

// Codes of errors from the daemon and its client.
const (
	ReasonNoDaemon  Reason = "no_daemon"  // nothing answers on the socket
	ReasonNotFound  Reason = "not_found"  // no such route or GPU
	ReasonOverLimit Reason = "over_limit" // a request is too large or slow, or there are too many
	ReasonStillHeld Reason = "still_held" // a pause could not end a process that holds a GPU
)

// Problem is an error with a stable code. Its message names the cause and the next step.
type Problem struct {
	Code    Reason `json:"code"`
	Message string `json:"message"`
}

func (p *Problem) Error() string {
	return p.Message
}
