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
