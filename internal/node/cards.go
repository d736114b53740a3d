package node

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/sensor"
)

func uuidsOf(cards []sensor.Card) []api.UUID {
	uuids := make([]api.UUID, len(cards))
	for i, card := range cards {
		uuids[i] = card.UUID
	}
	return uuids
}

func gpuUUIDs(gpus []api.GPU) []api.UUID {
	uuids := make([]api.UUID, len(gpus))
	for i, g := range gpus {
		uuids[i] = g.UUID
	}
	return uuids
}

func identitiesOf(cards []sensor.Card) []api.Identity {
	ids := make([]api.Identity, len(cards))
	for i, card := range cards {
		ids[i] = card.Identity
	}
	return ids
}
