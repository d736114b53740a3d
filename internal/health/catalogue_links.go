package health

const (
	codeNVLinkErrors    = "nvlink_errors"
	codeBitErrorRate    = "nvlink_bit_error_rate"
	codeNVLinkFlapping  = "nvlink_flapping"
	codeFabricUnhealthy = "fabric_unhealthy"
	codeC2CErrors       = "c2c_errors"
	codePCIeLinkErrors  = "pcie_link_errors"
	codePCIeLinkFatal   = "pcie_link_fatal"
	codePCIeLinkSlow    = "pcie_link_slow"

	hintFarEnd  = "The cause may be at the link's far end."
	hintSeating = "Check the card's seating, and any riser."
)

// linkRules is the part of the catalogue about what a card reports of its links.
var linkRules = [...]rule{
	{codeNVLinkErrors, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "an NVLink has errors", hintFarEnd}},
	{codeBitErrorRate, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "an NVLink's bit-error rate is high", hintFarEnd}},
	{codeNVLinkFlapping, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "an NVLink keeps going down", hintFarEnd}},
	{codeFabricUnhealthy, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, unknown, inspect, "", "the NVSwitch fabric reports a fault", "See Fabric Manager's log."}},
	{codeC2CErrors, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "the NVLink-C2C link to the CPU has errors at a high rate", hintVendor}},
	{codePCIeLinkErrors, byRecovery | byReset | byReboot | byAck, debounce{}, entry{warning, hardware, inspect, "", "the GPU counts errors on its PCIe link", hintSeating}},
	{codePCIeLinkFatal, byReset | byReboot | byAck, debounce{}, entry{critical, hardware, resetGPU, inspect, "the GPU counted a fatal error on its PCIe link", hintSeating}},
	{codePCIeLinkSlow, byRecovery | byReboot | byAck, debounce{toRaise: sustained}, entry{warning, hardware, inspect, "", "the PCIe link stays narrow or slow under load", hintSeating}},
}
