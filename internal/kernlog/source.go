package kernlog

import (
	"bytes"
	"slices"
	"strings"
)

// These tell a kernel log with no fault in it from text that is no kernel log.

// bareStarts begin the commonest lines of a log that was saved with no prefixes, as by dmesg -t.
var bareStarts = []string{
	bootBanner, "Command line: ", "ACPI: ", "pci 0000:", "pcieport 0000:", "usb ", "EXT4-fs ", "XFS (", "IPv6: ", "audit: ",
	"docker0: ", "mlx5_core ", "nvme nvme", "nvidia 0000:", "nvidia-uvm: ", "nvidia-nvlink: ", "nvidia-modeset: ",
}

// complaints are what dmesg, journalctl and sudo print in place of a log.
var complaints = []string{"dmesg: ", "sudo: ", "-- No entries --", "No journal files were", "Hint: You are currently not seeing"}

func startsWithAny(text string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}

// lookForKernel reads each line until one is the kernel's.
func (s *scan) lookForKernel(line []byte) {
	text := string(line[:min(len(line), maxNameBytes)])
	if startsWithAny(text, complaints) {
		if s.Complaint == "" {
			s.Complaint = text
		}
		return
	}
	p := parsePrefix(text)
	s.HasKernelLine = !p.foreign && (p.isKernels || startsWithAny(p.rest, bareStarts))
}

// smiFailures are what nvidia-smi prints when it cannot read the GPUs, and what the report's summary makes of that.
var smiFailures = []string{"NVIDIA-SMI has failed", "No devices were found", "Failed to initialize NVML", "Unable to determine the device handle"}

// reportLine notes where an nvidia-bug-report.log starts and ends, and whether its nvidia-smi failed.
func (s *scan) reportLine(line []byte) {
	switch {
	case bytes.HasPrefix(line, []byte("Start of NVIDIA bug report log file")):
		s.ReportIsOpen = true
	case !s.ReportIsOpen:
	case bytes.HasPrefix(line, []byte("End of NVIDIA bug report log file")):
		s.ReportIsOpen = false
	case s.SMIFailure == "":
		text := string(bytes.TrimSpace(line[:min(len(line), maxNameBytes)]))
		if component, details, _ := strings.Cut(text, "| "); strings.HasPrefix(component, "NVIDIA GPU Details") && strings.HasPrefix(details, "Failed") {
			s.SMIFailure = details
		} else if startsWithAny(text, smiFailures) {
			s.SMIFailure = text
		}
	}
}
