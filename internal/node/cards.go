package node

import (
	"fmt"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/internal/sensor"
)

func uuidsOf(cards []sensor.Card) []api.UUID {
	uuids := make([]api.UUID, len(cards))
	for i, card := range cards {
		uuids[i] = card.UUID
	}
	return uuids
}

// describe says who holds a GPU, or waits for it.
func describe(l api.Lease) string {
	who := "user " + l.User
	if l.PID.Valid {
		who = fmt.Sprintf("pid %d, %s", l.PID.Value, who)
	}
	verb := "leased to"
	if l.Waiting {
		verb = "kept for the earlier request of"
	}
	return format.Printable(fmt.Sprintf("%s %.64s (%s)", verb, l.Command, who))
}
