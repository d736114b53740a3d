package health

import (
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// The codes of all findings but Xids and SXids. Scripts depend on them.
const (
	codeLost              = string(api.ReasonGPULost)
	codeHung              = string(api.ReasonGPUHung)
	codeResetRequired     = string(api.ReasonResetRequired)
	codePowerCables       = string(api.ReasonPowerCables)
	codeWrongResult       = string(api.ReasonWrongResult)
	codeUncorrectableECC  = string(api.ReasonUncorrectableECC)
	codeNoMIGInstances    = string(api.ReasonNoMIGInstances)
	codeVersionMismatch   = string(api.ReasonVersionMismatch)
	codeFabricNotReady    = string(api.ReasonFabricNotReady)
	codeTooFew            = string(api.ReasonMissingGPUs)
	codeCannotRun         = "cannot_run"
	codeMissing           = "gpu_missing"
	codeRecoveryAction    = "recovery_action"
	codeCorrectableECC    = "correctable_ecc_rate"
	codeRemapPending      = "row_remap_pending"
	codeRemapFailed       = "row_remap_failed"
	codeRemappedRows      = "remapped_rows_limit"
	codeRetirementPending = "page_retirement_pending"
	codeRetiredPages      = "retired_pages_limit"
	codeSRAMThreshold     = "sram_threshold"
	codePowerBrake        = "power_brake"
	codeOverheating       = "overheating"
	codeSlowdown          = "hardware_slowdown"
	codeBriefSlowdown     = "brief_slowdown"
	codeReplays           = "pcie_replay_rate"
	codeNVLinkDown        = "nvlink_down"
	codeFabricDegraded    = "fabric_degraded"
	codeUnownedMemory     = "unowned_memory"
	codeOwnerGone         = "owner_gone"
	codeBelowBaseline     = string(api.ReasonBelowBaseline)
	codeSlow              = string(api.ReasonSlow)
	codeSlowerThanBefore  = "slower_than_before"
	codeClientMismatch    = "client_mismatch"
	codeUncured           = "uncured_fault"
	codeLostAssertion     = string(api.EventLostAssertion)
	codeResetAssertion    = string(api.EventResetAssertion)
	codeSameSM            = "same_sm_faults"
	codeDoubtful          = string(api.EventDoubtfulLine)
)

// remedies is a set of the things that clear a finding.
type remedies uint8

const (
	byRecovery remedies = 1 << iota
	byReset
	byReboot
	byAck
)

// debounce says how many samples in a row it takes to believe that a state has begun, or ended.
type debounce struct{ toRaise, toClear int }

// A rule is a row of the catalogue that has a code in place of a number.
type rule struct {
	code     string
	clearsOn remedies
	debounce
	entry
}

// sustained is 20 s at the default interval. A hardware slowdown may show for a moment while clocks change.
const sustained = 10

// parts holds the catalogue, by topic.
var parts = [...][]rule{generalRules[:], linkRules[:], settingRules[:], hostRules[:]}

// catalogue is also the source of the table in docs/findings.md.
func catalogue() []rule {
	return slices.Concat(parts[:]...)
}

var generalRules = [...]rule{
	{codeLost, byReboot | byAck, debounce{}, entry{critical, hardware, reboot, replace, "the GPU has fallen off the bus", hintLost}},
	{codeMissing, byRecovery | byReboot | byAck, debounce{}, entry{critical, unknown, reboot, "", "a GPU is missing", "If it was taken out on purpose, run 'gpud ack'."}},
	{codeHung, byRecovery | byReset | byReboot | byAck, debounce{toClear: sustained}, entry{critical, unknown, resetGPU, "", "the GPU does not answer", "If the reset hangs, reboot."}},
	{codeResetRequired, byRecovery | byReset | byReboot, debounce{}, entry{critical, unknown, resetGPU, "", "the driver refuses the GPU until it is reset", ""}},
	{codeRecoveryAction, byRecovery | byReset | byReboot, debounce{}, entry{critical, unknown, resetGPU, "", "the driver asks for a recovery", ""}},
	{codePowerCables, byRecovery | byReboot, debounce{}, entry{critical, hardware, inspect, "", "the GPU lacks external power", "Check its power cables."}},
	{codeWrongResult, byAck, debounce{}, entry{critical, hardware, inspect, replace, "a self-test got a wrong result", "Distrust what it has computed."}},
	{codeCannotRun, byRecovery | byReset | byReboot | byAck, debounce{}, entry{critical, unknown, resetGPU, "", "the GPU is idle, but cannot run work", "See 'dmesg'."}},
	{codeSlow, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, watch, "", "a self-test found the GPU slow", "Run that test again."}},
	{codeBelowBaseline, byRecovery | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "a test fell short of the baseline", "Test against it again. If the change is meant, run 'gpud ack' and save a new baseline."}},
	{codeSlowerThanBefore, byRecovery | byAck, debounce{}, entry{warning, unknown, inspect, "", "the GPU has become slower than it used to be", "Check the cooling, and what has changed. 'gpud ack' accepts its present speed."}},
	{codeUncorrectableECC, byReset | byReboot | byAck, debounce{}, entry{critical, hardware, resetGPU, replace, "memory had an uncorrectable ECC error", ""}},
	{codeCorrectableECC, byReset | byReboot | byAck, debounce{}, entry{warning, hardware, watch, inspect, "correctable ECC errors come at a high rate", "Test it under load with 'gpud burn'."}},
	{codeRemapPending, byRecovery | byReset | byReboot, debounce{}, entry{warning, hardware, resetGPU, inspect, "a bad row of memory waits to be remapped", "The reset completes the repair."}},
	{codeRemapFailed, byRecovery, debounce{}, entry{critical, hardware, replace, "", "a bad row of memory could not be remapped", ""}},
	{codeRemappedRows, byRecovery | byAck, debounce{}, entry{warning, hardware, inspect, "", "very many rows of memory have been remapped", hintVendor}},
	{codeRetirementPending, byRecovery | byReset | byReboot, debounce{}, entry{warning, hardware, resetGPU, inspect, "a bad page of memory waits to be retired", "Jobs can be given the page until then."}},
	{codeRetiredPages, byRecovery, debounce{}, entry{critical, hardware, replace, "", "the GPU can retire no more pages of memory", ""}},
	{codeSRAMThreshold, byRecovery, debounce{}, entry{critical, hardware, replace, "", "on-chip memory has had more errors than NVIDIA allows", ""}},
	{codePowerBrake, byRecovery | byReboot, debounce{sustained, sustained}, entry{warning, hardware, inspect, "", "the machine's power brake holds the clocks down", "Check the power supplies and their feeds."}},
	{codeOverheating, byRecovery | byReboot, debounce{sustained, sustained}, entry{warning, hardware, inspect, "", "heat holds the clocks down", "Check the cooling."}},
	{codeSlowdown, byRecovery | byReboot, debounce{sustained, sustained}, entry{warning, hardware, inspect, "", "the hardware holds the clocks down", "Check the power and the cooling."}},
	{codeBriefSlowdown, byRecovery | byReboot, debounce{toClear: sustained}, entry{info, hardware, watch, "", "the hardware lowered the clocks", ""}},
	{codeReplays, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "the PCIe link resends packets at a high rate", hintSeating}},
	{codeNVLinkDown, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, resetGPU, inspect, "an NVLink is down", hintFarEnd}},
	{codeFabricDegraded, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "the GPU is outside the NVSwitch fabric that the others have joined", "Its NVLinks may be down. See Fabric Manager's log."}},
	{codeNoMIGInstances, byRecovery | byReboot, debounce{}, entry{info, driver, none, "", "MIG is on with no instances, so no job can use the GPU", "To use it, create one or turn MIG off."}},
	{codeUnownedMemory, byRecovery | byReset | byReboot | byAck, debounce{toRaise: sustained}, entry{info, unknown, watch, "", "memory is held with no visible owner", "'sudo fuser -v /dev/nvidia*' may find one."}},
	{codeOwnerGone, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "memory is held for a process that no longer exists", "End any child of it that 'sudo fuser -v /dev/nvidia*' finds, or else reset the GPU."}},
	{string(api.EventInitFailed), byReset | byReboot | byAck, debounce{}, entry{critical, unknown, reboot, "", "the driver could not start the GPU", "Jobs cannot see this card."}},
	{string(api.EventUnsupportedGPU), byReset | byReboot | byAck, debounce{}, entry{warning, driver, inspect, "", "the loaded driver does not support this GPU", "Install a driver that does. The card is not at fault."}},
	{codeSameSM, byAck, debounce{}, entry{warning, hardware, inspect, "", "different jobs keep faulting on one SM", "Test the card with 'gpud selftest --level deep' and 'gpud burn'. If they pass, look for bugs in small kernels, which all start on one SM. If there are none and it goes on, have it inspected."}},
	{codeUncured, byAck, debounce{}, entry{warning, hardware, replace, "", "the card had a fault that a reboot does not cure", "It may work for a while. Run 'gpud ack' once it is repaired."}},

	// The rest are the node's.
	{codeTooFew, byRecovery, debounce{}, entry{critical, driver, reboot, "", "the driver finds fewer GPUs than expected", "'lspci -d 10de:' shows which are on the bus."}},
	{codeVersionMismatch, byRecovery | byReboot, debounce{}, entry{critical, driver, reboot, "", "the driver's libraries and its kernel module differ in version", "Reloading the nvidia modules does as well. The hardware is not at fault."}},
	{codeFabricNotReady, byRecovery | byReboot, debounce{}, entry{critical, driver, inspect, "", "the NVSwitch fabric is not ready, so CUDA cannot start", nvml.NotReadyAdvice + "."}},
	{codeDirectCopyWrong, byRecovery | byAck, debounce{}, entry{critical, unknown, inspect, "", "direct copies between GPUs over PCIe are wrong, most likely through the IOMMU or ACS", hintDirectCopy}},
	{codeDirectCopyHung, byRecovery | byAck, debounce{}, entry{warning, unknown, inspect, "", "direct copies between GPUs over PCIe hang, most likely through the IOMMU or ACS", hintDirectCopy}},
	{string(api.EventProbeFailed), byReset | byReboot | byAck, debounce{}, entry{critical, unknown, reboot, "", "the driver could not claim every GPU", "The lines before it in the log say why."}},
	{string(api.EventRebootRequired), byReboot | byAck, debounce{}, entry{critical, driver, reboot, "", "nvidia_uvm had a fatal error, and asks for a reboot", "Until then, CUDA may fail on every GPU."}},
	{string(api.EventDriverCrashed), byReboot | byAck, debounce{}, entry{critical, driver, reboot, "", "the kernel had an oops in NVIDIA's driver", "The hardware is not at fault. If it comes back, try another release of the driver."}},
	{codeLostAssertion, byReboot | byAck, debounce{}, entry{critical, hardware, reboot, "", "the driver reports that a GPU is lost from the bus", "'nvidia-smi' shows which."}},
	{codeResetAssertion, byReset | byReboot | byAck, debounce{}, entry{critical, unknown, resetGPU, "", "the driver reports that a GPU needs a reset", "'nvidia-smi -q' shows which."}},
	{string(api.EventLinkDiscoveryFailed), byReset | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "the driver fails to discover a GPU's NVLinks", "'nvidia-smi nvlink -s' shows which are down. If it hangs, reboot."}},
	{codeDoubtful, byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "a line of the kernel log would be critical, but cannot be trusted", "Read it in the whole log. If it is no fault, run 'gpud ack --code doubtful_line'."}},
	// The client may be one container's, so this alone drains no node.
	{codeClientMismatch, byReset | byReboot | byAck, debounce{}, entry{warning, driver, inspect, "", "a program's driver library differs from the kernel module", "If 'gpud list' fails too, reload the driver or reboot. If not, a container has a library of its own."}},
}

// Codes lists those of all findings but Xids and SXids.
func Codes() (codes []string) {
	for _, r := range catalogue() {
		codes = append(codes, r.code)
	}
	return codes
}

// ruleOf takes only the codes of the catalogue.
func ruleOf(code string) rule {
	for _, part := range parts {
		for i := range part {
			if part[i].code == code {
				return part[i]
			}
		}
	}
	panic("the catalogue has no code " + code)
}

// after is the diagnosis of a fault that has come back so many times.
func (r rule) after(recurrences int) api.Diagnosis {
	d := r.escalated(recurrences).diagnosis(r.code)
	d.ClearsOn = nil
	for bit, remedy := range []api.Remedy{api.RemedyRecovery, api.RemedyReset, api.RemedyReboot, api.RemedyAck} {
		if r.clearsOn&(1<<bit) != 0 {
			d.ClearsOn = append(d.ClearsOn, remedy)
		}
	}
	if r.code == codeDirectCopyWrong || r.code == codeDirectCopyHung {
		d.Advice = r.hint // no GPU needs inspecting
	}
	if r.code == codeFabricNotReady {
		d.Advice = "Drain the node. " + r.hint // no GPU needs inspecting
	}
	return d
}

// about is [rule.after] for a fault that may be a component's, whose advice must not speak of a GPU.
func (r rule) about(component api.Component, recurrences int) api.Diagnosis {
	d := r.after(recurrences)
	if component.Kind != "" {
		e := r.escalated(recurrences)
		d.Advice = strings.TrimSpace(e.componentAdvice() + " " + e.hint)
	}
	return d
}
