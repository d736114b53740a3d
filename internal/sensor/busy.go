package sensor

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/health"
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
	return health.Occupant(card.GPU, card.Sample, s.IsIntegrated(card))
}

// IsIntegrated returns a function that asks CUDA, which takes a child process.
func (s *Survey) IsIntegrated(card Card) func() bool {
	return func() bool {
		devices, _ := s.CUDA()
		return slices.ContainsFunc(devices, func(d nvml.CUDADevice) bool { return d.Is(card.UUID) && d.Integrated })
	}
}

// IsKeptForMPS reports whether the MPS server has the one context that a card allows. A job can then use the card, and a test cannot.
func IsKeptForMPS(card Card) bool {
	return card.ComputeMode.Value == api.ComputeExclusiveProcess && slices.ContainsFunc(card.Sample.Processes.Value, health.IsMPSServer)
}
