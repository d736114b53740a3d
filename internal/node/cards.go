package node

import (
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/worker"
)

func where(cards []worker.Card, keep func(worker.Card) bool) []worker.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(c worker.Card) bool { return !keep(c) })
}

func hasProblem(c worker.Card) bool {
	return c.Problem != nil
}

func uuidsOf(cards []worker.Card) []api.UUID {
	uuids := make([]api.UUID, len(cards))
	for i, card := range cards {
		uuids[i] = card.UUID
	}
	return uuids
}

func gpusOf(cards []worker.Card) []api.GPU {
	gpus := make([]api.GPU, len(cards))
	for i, card := range cards {
		gpus[i] = card.GPU
	}
	return gpus
}
