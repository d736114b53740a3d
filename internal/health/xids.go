package health

// A numbered entry holds for the Xids, or SXids, from first to last.
type numbered struct {
	first, last int
	entry
}

const (
	hintFollows = "If it follows one GPU from job to job, run 'gpud selftest' on that GPU."
	hintTest    = "Run 'gpud selftest' on the GPU."
	hintVendor  = "Report it to the vendor."
	hintLost    = "If the card stays away, power the node off and on, and check its power, cooling and seating."
	hintRepeats = "If it keeps coming, reset the GPU."
	hintGSP     = "If the reset hangs, reboot. A process named in the line only asked; it is not the cause."
	hintFatal   = "If the line says Fatal, the GPU needs a reset."
	hintMore    = "An Xid 154 may ask for more."
	hintSwitch  = "The address is the switch's, and every GPU behind it is affected."
)

// The tables hold only constants, so they cost nothing when a command starts.
var xids = [...]numbered{
	{8, 8, entry{info, application, restartJob, "", "work stalled until the watchdog stopped it", hintFollows}},
	{11, 11, entry{info, application, restartJob, "", "the command stream was invalid", ""}},
	{13, 13, entry{info, application, restartJob, "", "a kernel used a bad address or instruction", hintFollows}},
	{25, 25, entry{info, application, restartJob, "", "the command stream was illegal", ""}},
	{31, 31, entry{info, application, restartJob, "", "a kernel touched memory that is not mapped", hintFollows + " On many nodes at once, suspect the driver release."}},
	{32, 32, entry{info, application, restartJob, "", "the command stream was corrupt", "If it follows one GPU, suspect its PCIe link."}},
	{37, 38, entry{info, driver, none, "", "the driver's firmware met an error", ""}},
	{39, 41, entry{info, application, restartJob, "", "a copy engine met an exception", ""}},
	{43, 43, entry{info, application, none, "", "a job's channel was stopped after a fault of its own", ""}},
	{44, 44, entry{info, driver, none, "", "a context switch faulted", ""}},
	{45, 45, entry{info, application, none, "", "channels were cleaned up after a kill or another Xid", "If another Xid came first, act on that one."}},
	{46, 46, entry{critical, driver, resetGPU, "", "the GPU stopped processing", ""}},
	{48, 48, entry{critical, hardware, resetGPU, replace, "memory had an uncorrectable ECC error", "With an Xid 64, or past the SRAM threshold, replace the card."}},
	{54, 54, entry{critical, hardware, inspect, "", "auxiliary power is not connected", "Check the card's power cables."}},
	{56, 57, entry{warning, driver, watch, "", "the display engine or the memory interface met an error", hintTest}},
	{58, 58, entry{warning, hardware, watch, "", "the memory interface is unstable", hintTest}},
	{60, 60, entry{info, application, restartJob, "", "the security engine met an exception", ""}},
	{61, 61, entry{warning, driver, watch, "", "a microcontroller gave a warning", hintRepeats}},
	{62, 62, entry{critical, driver, resetGPU, "", "a microcontroller halted", ""}},
	{63, 63, entry{warning, hardware, resetGPU, "", "a bad row or page of memory is marked to be taken out of use", "The reset completes the repair."}},
	{64, 64, entry{critical, hardware, replace, "", "a bad row or page of memory could not be taken out of use", ""}},
	{66, 67, entry{info, driver, none, "", "the context-switching firmware caught an illegal access", ""}},
	{68, 68, entry{info, application, restartJob, "", "the video decoder met an exception", ""}},
	{69, 69, entry{info, application, restartJob, "", "the graphics engine was given an invalid command", ""}},
	{70, 72, entry{info, application, restartJob, "", "a copy engine met an exception", ""}},
	{74, 74, entry{critical, hardware, resetGPU, inspect, "an NVLink failed", hintFarEnd}},
	{75, 77, entry{info, application, restartJob, "", "a copy engine met an exception", ""}},
	{78, 78, entry{warning, driver, inspect, "", "a vGPU failed to start", "Make the host's and the guest's driver versions agree."}},
	{79, 79, entry{critical, hardware, reboot, replace, "the GPU has fallen off the bus", hintLost}},
	{80, 80, entry{warning, hardware, restartJob, "", "corrupt data reached the GPU", hintTest}},
	{82, 84, entry{info, application, restartJob, "", "a video or JPEG decoder met an exception", ""}},
	{85, 85, entry{info, application, restartJob, "", "a copy engine met an exception", ""}},
	{86, 86, entry{info, application, restartJob, "", "the optical flow engine met an exception", ""}},
	{88, 89, entry{info, application, restartJob, "", "a video decoder met an exception", ""}},
	{92, 92, entry{warning, hardware, watch, "", "correctable ECC errors come at a high rate", "Test it under load with 'gpud burn'."}},
	{93, 93, entry{info, driver, none, "", "the InfoROM reached its limit of writes", ""}},
	{94, 94, entry{warning, hardware, restartJob, "", "an uncorrectable memory error was contained to one job", "Other jobs are safe. If a row remap is pending, reset the GPU once it is idle."}},
	{95, 95, entry{critical, hardware, resetGPU, inspect, "an uncorrectable memory error was not contained", "Distrust every job that was on the GPU."}},
	{96, 105, entry{info, application, restartJob, "", "a video or JPEG decoder met an exception", ""}},
	{106, 107, entry{info, driver, none, "", "the board's management interface sent a test message", ""}},
	{109, 109, entry{info, application, restartJob, "", "a context switch timed out", hintTest + " " + hintRepeats}},
	{110, 110, entry{critical, hardware, resetGPU, "", "the GPU had a security fault", "If the reset fails, power the node off and on."}},
	{119, 119, entry{critical, driver, resetGPU, "", "the GSP firmware does not answer", hintGSP}},
	{120, 120, entry{critical, driver, resetGPU, "", "the GSP firmware crashed", hintGSP}},
	{121, 121, entry{info, hardware, none, "", "errors on the link to the CPU were corrected", ""}},
	{123, 123, entry{critical, hardware, resetGPU, "", "the power controller could not write to its flash", ""}},
	{126, 135, entry{info, application, restartJob, "", "a copy engine met an exception", ""}},
	{136, 136, entry{critical, hardware, resetGPU, "", "a link failed to train", ""}},
	{137, 137, entry{info, application, none, "", "a job made a forbidden access over NVLink", ""}},
	{139, 139, entry{info, application, restartJob, "", "the optical flow engine met an exception", ""}},
	{140, 140, entry{critical, hardware, resetGPU, replace, "the firmware could not handle an ECC error", ""}},
	{141, 141, entry{info, application, restartJob, "", "work on the fast path met an error", ""}},
	{143, 143, entry{critical, hardware, resetGPU, replace, "the GPU failed to initialise", ""}},
	{144, 148, entry{warning, hardware, watch, "", "an NVLink unit met an error", hintFatal}},
	{149, 149, entry{warning, hardware, watch, "", "an NVLink reported a link event", hintFatal}},
	{150, 150, entry{critical, driver, resetGPU, "", "the NVLink controller stopped answering", ""}},
	{151, 151, entry{critical, driver, reboot, "", "key rotation failed in confidential computing", "It is the virtual machine that needs the reboot."}},
	{152, 153, entry{info, driver, none, "", "the deep learning accelerator met an error", ""}},
	{154, 154, entry{warning, unknown, watch, "", "the driver changed the recovery that it asks for", "Do what the new value in the line says."}},
	{155, 155, entry{critical, driver, resetGPU, "", "software declared an NVLink faulty", ""}},
	{156, 156, entry{warning, hardware, resetGPU, "", "a part of the chip is marked to be taken out of use", "The reset completes the repair."}},
	{157, 157, entry{warning, hardware, watch, "", "a part of the chip could not be taken out of use", hintVendor}},
	{158, 158, entry{critical, hardware, resetGPU, "", "the GPU had a fatal timeout", ""}},
	{159, 159, entry{warning, hardware, watch, "", "a request over the link to the CPU failed", "If another Xid came with it, act on that one. If jobs use managed memory, reset the GPU."}},
	{160, 160, entry{warning, hardware, resetGPU, "", "a memory channel is marked to be taken out of use", "The reset completes the repair."}},
	{161, 161, entry{warning, hardware, watch, "", "a memory channel could not be taken out of use", hintVendor}},
	{162, 165, entry{info, hardware, none, "", "power smoothing reported its state or wear", ""}},
	{166, 166, entry{warning, driver, watch, "", "encrypted traffic reached an NVLink that was not yet set up for it", hintMore}},
	{167, 167, entry{critical, hardware, resetGPU, "", "PCIe had a fatal timeout", hintMore}},
	{168, 168, entry{warning, hardware, watch, "", "errors in protected memory have reduced the GPU's capacity", hintVendor}},
	{169, 169, entry{critical, hardware, resetGPU, "", "the security processor halted", hintMore}},
	{170, 170, entry{warning, driver, watch, "", "an NVLink raised an interrupt in confidential computing", hintMore}},
	{171, 171, entry{critical, hardware, resetGPU, replace, "DRAM had an uncorrectable error", "With an Xid 64, replace the card."}},
	{172, 172, entry{critical, hardware, resetGPU, replace, "SRAM had an uncorrectable error", "Past the SRAM threshold, replace the card."}},
	{173, 173, entry{critical, hardware, resetGPU, "", "the link to the CPU failed", hintMore}},
	{175, 175, entry{critical, driver, resetGPU, "", "a call to the GSP firmware timed out", hintGSP}},
	{176, 176, entry{warning, hardware, inspect, "", "correctable PCIe errors have passed the driver's threshold", hintSeating}},
	{999, 999, entry{warning, unknown, watch, "", "NVML reported an Xid that it does not know", "The kernel log has the real number."}},
}

var sxids = [...]numbered{
	{10004, 10004, entry{warning, hardware, inspect, "", "an NVSwitch is overheating", "Check the cooling."}},
	{10005, 10005, entry{info, hardware, watch, "", "an NVSwitch is no longer overheating", "Check the cooling."}},
	{11012, 11012, entry{info, hardware, none, "", "an NVSwitch corrected an ECC error", ""}},
	{12020, 12020, entry{critical, hardware, reboot, "", "an NVSwitch had an error that stops the fabric", hintSwitch}},
	{12028, 12028, entry{info, hardware, none, "", "an NVSwitch port had a privilege error", ""}},
	{20012, 20012, entry{warning, hardware, inspect, "", "an NVSwitch has a broken or inconsistent connection", "Check the link."}},
	{20034, 20034, entry{warning, hardware, watch, "", "an NVSwitch link faulted", "If the line says Fatal, reset the GPUs and the switches together."}},
	{22003, 22003, entry{critical, hardware, reboot, "", "an NVSwitch had an error that stops the fabric", hintSwitch}},
	{22011, 22011, entry{critical, hardware, reboot, "", "an NVSwitch had an error that stops the fabric", hintSwitch}},
	{22013, 22013, entry{info, hardware, none, "", "an NVSwitch link raised an interrupt", ""}},
	{23001, 23017, entry{critical, hardware, reboot, "", "an NVSwitch had an error that stops the fabric", hintSwitch}},
	{24007, 24007, entry{warning, hardware, watch, "", "an NVSwitch timed out tracking a request", "If the line says Fatal, reset the GPUs and the switches together."}},
	{26006, 26006, entry{critical, hardware, reboot, "", "an NVSwitch's microcontroller halted", hintSwitch}},
	{26007, 26008, entry{warning, hardware, watch, "", "an NVSwitch's microcontroller met an error or stalled", "See Fabric Manager's log."}},
}

func findEntry(table []numbered, number int) (e entry, known bool) {
	for _, row := range table {
		if row.first <= number && number <= row.last {
			return row.entry, true
		}
	}
	return entry{warning, unknown, watch, "", "an error that gpud does not know", "Look the number up in NVIDIA's documentation."}, false
}

// recoveryEntry gives the meaning of the driver's recovery action, other than none.
func recoveryEntry(action int) entry {
	switch action {
	case 1, 6:
		return entry{critical, unknown, resetGPU, "", "the driver asks for a reset of the GPU", ""}
	case 2, 7:
		return entry{critical, unknown, reboot, "", "the driver asks for a reboot", ""}
	case 3:
		return entry{critical, unknown, restartJob, "", "the driver asks that traffic between GPUs stop", "It then says whether it needs more."}
	case 4:
		return entry{critical, unknown, resetGPU, "", "the driver asks for a drain and a reset", "Jobs that still run may finish first."}
	case 5:
		return entry{critical, unknown, inspect, "", "the driver asks that the IMEX domain be recovered", "Check nvidia-imex on every node of the domain."}
	}
	return entry{warning, unknown, watch, "", "the driver asks for a recovery that gpud does not know", "'nvidia-smi -q' names it."}
}
