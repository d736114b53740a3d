package health

import "github.com/gpud/gpud/api"

// The codes of faults that the host's kernel sees. Those that its log can raise have their events' names.
const (
	codeAERCorrectable      = string(api.EventPCIeCorrectable)
	codeAERNonFatal         = string(api.EventPCIeNonFatal)
	codeAERFatal            = string(api.EventPCIeFatal)
	codeIOMMUFault          = string(api.EventIOMMUFault)
	codeAdapterFailed       = string(api.EventAdapterFailed)
	codeAdapterTimeout      = string(api.EventAdapterTimeout)
	codeMemoryCorrectable   = string(api.EventHostMemoryCorrectable)
	codeMemoryUncorrectable = string(api.EventHostMemoryUncorrectable)
	codePortDown            = "network_port_down"
	codePortSlow            = "network_port_slow"
	codePortFlapping        = "network_port_flapping"
	codePortErrors          = "network_port_errors"
	codeTooFewPorts         = "network_ports_missing"
)

const hintCable = "Check its cable, its transceiver and the switch's port."

var hostRules = [...]rule{
	{codeAERCorrectable, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "a PCIe link corrects errors at a high rate", hintSeating}},
	{codeAERNonFatal, byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "a PCIe transaction failed, but the link stayed up", "If it comes back, check the card's seating and its firmware."}},
	{codeAERFatal, byReboot | byAck, debounce{}, entry{critical, hardware, reboot, inspect, "a PCIe link had a fatal error", hintSeating}},
	{codeIOMMUFault, byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "the IOMMU blocked an access by the GPU", "Copies between GPUs may hang or be wrong. On bare metal, boot with iommu=pt and turn ACS off."}},
	{codeAdapterFailed, byReboot | byAck, debounce{}, entry{critical, hardware, reboot, inspect, "a network adapter's firmware has failed", "Jobs that stay within the node are not affected."}},
	{codeAdapterTimeout, byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "a network adapter's firmware did not answer a command", "If it keeps coming, reboot."}},
	{codePortDown, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "a network port was up, and is down", hintCable}},
	{codePortSlow, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "a network port is slower than most of its model", hintCable}},
	{codePortFlapping, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "a network port keeps going down", hintCable}},
	{codePortErrors, byRecovery | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "a network port has errors at a high rate", hintCable}},
	{codeTooFewPorts, byRecovery | byReboot, debounce{}, entry{warning, unknown, inspect, "", "fewer network ports are active than expected", "'gpud status --verbose' lists the ports."}},
	{codeMemoryCorrectable, byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "the host's memory corrects errors at a high rate", "Plan to replace the module."}},
	{codeMemoryUncorrectable, byReboot | byAck, debounce{}, entry{critical, hardware, replace, "", "the host's memory had an uncorrectable error", "The GPUs are not at fault."}},
}
