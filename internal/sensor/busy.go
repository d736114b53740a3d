package sensor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/host"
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

// Occupant says who is using a card, or nothing if it is free. Graphics alone does not count.
func (s *Survey) Occupant(card Card) string {
	u := card.Usage
	if len(u.Compute) > 0 {
		return "in use by " + nameProcesses(u.Compute)
	}
	if u.ComputeUnknown == api.Failed {
		return "the driver failed to list its processes, so it may be in use"
	}
	if held := unownedBytes(u); held > 0 && !s.isIntegrated(card) {
		return format.Bytes(held) + " is held by a process that cannot be seen from here"
	}
	return ""
}

// unownedBytes returns the memory in use that no listed process explains, if that is much.
func unownedBytes(u nvml.Usage) uint64 {
	// The smallest CUDA context takes about this much.
	much := uint64(256 << 20)
	if u.UsedIncludesReserved {
		much = 1280 << 20
	}
	much = min(much, u.TotalBytes/4)
	if u.DrawsGraphics() {
		much = min(2<<30, u.TotalBytes/4) // a desktop's buffers are not all counted to a process
	}
	held := u.UsedBytes.Value
	for _, p := range u.Graphics {
		held -= min(held, p.Bytes.Value)
	}
	if held < much {
		return 0
	}
	return held
}

// An integrated GPU may report the host's memory as its own.
func (s *Survey) isIntegrated(card Card) bool {
	devices, _ := s.CUDA()
	return slices.ContainsFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(card.UUID) && d.Integrated })
}

func nameProcesses(processes []nvml.Process) string {
	const mostNamed = 3
	var names []string
	for _, p := range processes[:min(len(processes), mostNamed)] {
		if name := host.ProcessName(p.PID); name != "" {
			names = append(names, fmt.Sprintf("%s (pid %d)", format.Printable(name), p.PID))
		} else {
			names = append(names, fmt.Sprintf("pid %d (as the driver numbers it)", p.PID))
		}
	}
	if more := len(processes) - mostNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
