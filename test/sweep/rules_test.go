package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
)

// isFatal reports whether the fault is one that makes the card that has it unhealthy.
// A card that has left the bus often fails its lookup with a general error.
func (c trial) isFatal() bool {
	return c.gpu != noGPU && (c.fault == isLost || c.fault == hangs || c.fault == errs && c.function == "nvmlDeviceGetHandleByIndex_v2")
}

// namesOneCard reports whether gpud can tell which card a call is about. It cannot for a pair, nor while
// CUDA lists them all or topo reads their routes. Such a fault convicts nobody, but must not be passed over in silence.
func (c trial) namesOneCard() bool {
	isPair := c.function == "nvmlDeviceGetP2PStatus" || c.function == "nvmlDeviceGetTopologyCommonAncestor"
	return !isPair && c.command.name != "topo" && (c.computes || strings.HasPrefix(c.function, "nvml"))
}

// falseAlarms lists the blame that a view puts on sound GPUs.
func (c trial) falseAlarms(v view) (alarms []string) {
	for gpu, verdict := range v.gpus {
		isGuilty := gpu == miscomputing && c.computes || gpu != bystander && c.isFatal()
		if !isGuilty && (verdict == api.Unhealthy || verdict == api.Degraded) {
			alarms = append(alarms, fmt.Sprintf("gpu %d is sound, and was called %s", gpu, verdict))
		}
	}
	if !slices.Contains([]int{0, 1, 3}, v.exit) || v.exit == 1 && !c.computes && !c.isFatal() && !c.chooses {
		alarms = append(alarms, fmt.Sprint("it exited ", v.exit))
	}
	return alarms
}

// unmet lists the passes that were not earned, and the GPUs that another's fault has hidden.
func (c trial) unmet(v view, struck bool) (complaints []string) {
	complain := func(format string, args ...any) { complaints = append(complaints, fmt.Sprintf(format, args...)) }
	for gpu, verdict := range v.gpus {
		switch {
		case verdict != api.Healthy:
			if v.exit == 0 && c.command.name != "serve" {
				complain("gpu %d is %s, and it exited 0", gpu, verdict)
			}
		case gpu == miscomputing && c.computes:
			complain("gpu %d miscomputes, and was called healthy", gpu)
		case v.passed[gpu] != c.clean.passed[gpu]:
			complain("gpu %d was called healthy after only these: %s", gpu, v.passed[gpu])
		case gpu == c.gpu && struck && c.isFatal() && (c.namesOneCard() || !v.warns):
			complain("gpu %d is lost or hung, and was called healthy", gpu)
		}
	}
	// The first is only for tidiness, and the second hangs by design. A choice may do without the card at which it hung.
	isHarmless := c.function == "nvmlShutdown" || c.function == "nvmlEventSetWait_v2"
	if c.gpu == noGPU && c.fault == hangs && struck && !isHarmless && !v.warns && v.exit == 0 && (!c.chooses || c.nth == 0) {
		complain("the driver hung, and nothing says so")
	}
	isOthers := c.gpu != noGPU && c.fault != absent
	if isOthers && v.gpus[bystander] != api.Healthy && !v.onlyPeers[bystander] && !c.chooses {
		complain("a fault of other GPUs left gpu %d %q", bystander, v.gpus[bystander])
	}
	return complaints
}
