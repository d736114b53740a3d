package sensor

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/worker"
)

// Card is one reading of a GPU or a MIG instance.
type Card = worker.Card

// Filter returns a new slice of the cards to keep.
func Filter(cards []Card, keep func(Card) bool) []Card {
	return slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !keep(c) })
}

func hasProblem(c Card) bool {
	return c.Problem != nil
}

// GPUsOf returns the cards' attributes.
func GPUsOf(cards []Card) []api.GPU {
	gpus := make([]api.GPU, len(cards))
	for i, card := range cards {
		gpus[i] = card.GPU
	}
	return gpus
}
