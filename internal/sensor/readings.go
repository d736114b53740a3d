// Package sensor reads all of a machine's GPUs, once or at each interval. It never
// calls the driver itself: children do, so that one that hangs hides no other card.
package sensor

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// Readings is the latest that is known of a node.
type Readings struct {
	api.List
	// Samples has one entry for each of the list's GPUs.
	Samples []api.Sample
	// Problem is set if the whole node cannot be read. Any GPUs are then those last seen.
	Problem *api.Problem
	// CUDAProblem is why CUDA has not started, if it has been tried.
	CUDAProblem *api.Problem
	// NoXidEvents lists the indices of the cards whose Xids NVML will not report.
	NoXidEvents []int
	// XidWaitFails lists those of them for which it should, but its wait fails.
	XidWaitFails []int
	// Revision changes whenever the list does.
	Revision int
}

// Card is a GPU or a MIG instance with its sample.
type Card struct {
	api.GPU
	Sample api.Sample
}

func (v Readings) cards() []Card {
	cards := make([]Card, len(v.GPUs))
	for i, g := range v.GPUs {
		cards[i] = Card{g, v.Samples[i]}
	}
	return cards
}

// ReadingsOf presents cards as health's rules take them.
func ReadingsOf(cards []Card) (readings Readings) {
	for _, card := range cards {
		if card.Problem != nil {
			card.Sample = nvml.Unsampled(card.Identity, card.Problem)
		}
		readings.GPUs = append(readings.GPUs, card.GPU)
		readings.Samples = append(readings.Samples, card.Sample)
	}
	return readings
}

// Filter returns a new slice of the cards to keep.
func Filter(cards []Card, keep func(Card) bool) []Card {
	return slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !keep(c) })
}

// GPUsOf returns the cards' attributes.
func GPUsOf(cards []Card) []api.GPU {
	gpus := make([]api.GPU, len(cards))
	for i, card := range cards {
		gpus[i] = card.GPU
	}
	return gpus
}
