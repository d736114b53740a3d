package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
)

// Occupant says who is using a card, or nothing if it is free. It is the definition of busy. Graphics alone
// does not count. It calls isIntegrated only where that matters, since the answer may take a child process.
func Occupant(gpu api.GPU, sample api.Sample, isIntegrated func() bool) string {
	if compute := ComputeProcesses(sample); len(compute) > 0 {
		return "in use by " + nameProcesses(compute)
	}
	if sample.Unavailable["processes"] == api.Failed {
		return "the driver failed to list its processes, so it may be in use"
	}
	// An integrated GPU may report the host's memory as its own.
	if held := unownedBytes(gpu, sample); held > 0 && !sample.HostSharesMemory && !isIntegrated() {
		return format.Bytes(held) + " is held by a process that cannot be seen from here"
	}
	return ""
}

// IsActive reports whether a card's utilization shows work. With no [Occupant] that is only a hint: it may be a
// hidden job's, but it also lags behind a job's end, and is high while a driver that has just started scrubs memory.
// So it keeps no job or test from a card.
func IsActive(sample api.Sample) bool {
	const minPercent = 20 // a desktop at rest stays below it
	return sample.UtilizationPercent.Value >= minPercent
}

// SeemsInUse reports whether a card has an [Occupant] or [IsActive]. Status shows such a card as in use, and the daemon leaves it alone.
func SeemsInUse(gpu api.GPU, sample api.Sample) bool {
	return IsActive(sample) || Occupant(gpu, sample, func() bool { return gpu.Integrated.Value }) != ""
}

// ComputeProcesses lists a sample's compute processes and MPS clients. The MPS server, which outlives its clients, does no work of its own.
func ComputeProcesses(sample api.Sample) []api.Process {
	return slices.DeleteFunc(slices.Clone(sample.Processes.Value), func(p api.Process) bool { return nvml.IsGraphics(p) || IsMPSServer(p) })
}

// IsMPSServer goes by the name, of which the kernel keeps 15 bytes.
func IsMPSServer(p api.Process) bool {
	return p.Name == "nvidia-cuda-mps"
}

// unownedBytes returns the memory in use that no listed process explains, if that is much.
func unownedBytes(gpu api.GPU, sample api.Sample) uint64 {
	much := uint64(nvml.SmallestContext)
	switch {
	case nvml.DrawsGraphics(sample):
		much = 2 << 30 // a desktop's buffers are not all counted to a process
	case !sample.MemoryReservedBytes.Valid:
		much = 1280 << 20 // an old driver counts its own memory as used
	}
	if gpu.MemoryBytes.Valid {
		much = min(much, gpu.MemoryBytes.Value/4)
	}
	held := sample.MemoryUsedBytes.Value
	for _, p := range sample.Processes.Value {
		held -= min(held, p.MemoryBytes.Value)
	}
	if held < much {
		return 0
	}
	return held
}

func nameProcesses(processes []api.Process) string {
	const maxNamed = 3
	var names []string
	for _, p := range processes[:min(len(processes), maxNamed)] {
		names = append(names, format.Process(p))
	}
	if more := len(processes) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
