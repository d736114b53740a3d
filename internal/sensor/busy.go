package sensor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
)

// Unusable says why nothing can run on a card, whoever asks.
func Unusable(card Card) *api.Problem {
	switch {
	case card.Problem != nil:
		return card.Problem
	case card.MIG.Value && card.ParentUUID == "":
		return &api.Problem{Code: api.ReasonNoMIGInstances, Message: "MIG is on, with no instances. Create one, or turn MIG off."}
	case card.ComputeMode.Value == api.ComputeProhibited:
		return &api.Problem{Code: api.ReasonProhibited, Message: "its compute mode prohibits all work. Set it back with 'sudo nvidia-smi -c DEFAULT'."}
	}
	return nil
}

// Occupant says who is using a card, or nothing if it is free.
func (s *Survey) Occupant(card Card) string {
	return occupant(card, func() bool {
		devices, _ := s.CUDA()
		return slices.ContainsFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(card.UUID) && d.Integrated })
	})
}

// IsBusy reports whether a GPU of the [Readings] has an occupant.
func IsBusy(gpu api.GPU, sample api.Sample) bool {
	return occupant(Card{GPU: gpu, Sample: sample}, func() bool { return gpu.Integrated.Value }) != ""
}

// occupant is the definition of busy. Graphics alone does not count. It calls isIntegrated
// only where that matters, since the answer may take a child process.
func occupant(card Card, isIntegrated func() bool) string {
	// This shows a job whose processes are hidden. A desktop at rest stays below it.
	const busyPercent = 20
	sample := card.Sample
	if compute := ComputeProcesses(sample); len(compute) > 0 {
		return "in use by " + nameProcesses(compute)
	}
	if sample.Unavailable["processes"] == api.Failed {
		return "the driver failed to list its processes, so it may be in use"
	}
	// An integrated GPU may report the host's memory as its own.
	if held := unownedBytes(card); held > 0 && !sample.HostSharesMemory && !isIntegrated() {
		return format.Bytes(held) + " is held by a process that cannot be seen from here"
	}
	if percent := sample.UtilizationPercent.Value; percent >= busyPercent {
		return fmt.Sprintf("its utilization is %d%%", percent)
	}
	return ""
}

// ComputeProcesses lists a sample's compute processes and MPS clients. The MPS server, which outlives its clients, does no work of its own.
func ComputeProcesses(sample api.Sample) []api.Process {
	return slices.DeleteFunc(slices.Clone(sample.Processes.Value), func(p api.Process) bool { return nvml.IsGraphics(p) || isMPSServer(p) })
}

// isMPSServer goes by the name, of which the kernel keeps 15 bytes.
func isMPSServer(p api.Process) bool {
	return p.Name == "nvidia-cuda-mps"
}

// IsKeptForMPS reports whether the MPS server has the one context that a card allows. A job can then use the card, and a test cannot.
func IsKeptForMPS(card Card) bool {
	return card.ComputeMode.Value == api.ComputeExclusiveProcess && slices.ContainsFunc(card.Sample.Processes.Value, isMPSServer)
}

// unownedBytes returns the memory in use that no listed process explains, if that is much.
func unownedBytes(card Card) uint64 {
	much := uint64(nvml.SmallestContext)
	switch {
	case nvml.DrawsGraphics(card.Sample):
		much = 2 << 30 // a desktop's buffers are not all counted to a process
	case !card.Sample.MemoryReservedBytes.Valid:
		much = 1280 << 20 // an old driver counts its own memory as used
	}
	if card.MemoryBytes.Valid {
		much = min(much, card.MemoryBytes.Value/4)
	}
	held := card.Sample.MemoryUsedBytes.Value
	for _, p := range card.Sample.Processes.Value {
		held -= min(held, p.MemoryBytes.Value)
	}
	if held < much {
		return 0
	}
	return held
}

func nameProcesses(processes []api.Process) string {
	const mostNamed = 3
	var names []string
	for _, p := range processes[:min(len(processes), mostNamed)] {
		names = append(names, format.Process(p))
	}
	if more := len(processes) - mostNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
