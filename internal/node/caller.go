package node

import (
	"os"
	"slices"

	"github.com/gpud/gpud/internal/host/owner"
	"github.com/gpud/gpud/internal/sensor"
)

// A Caller is another process, for which the daemon chooses. A nil one is this process.
type Caller struct {
	// Env holds those of its variables that bear on a choice.
	Env map[string]string
	// Minors lists the N of each /dev/nvidiaN that it may open. Nil is all.
	Minors []int
	// View is how much a refusal may say of others' processes.
	View owner.View
}

func (c *Caller) lookupEnv(name string) (value string, isSet bool) {
	if c == nil {
		return os.LookupEnv(name)
	}
	value, isSet = c.Env[name]
	return value, isSet
}

// sees returns the cards as the caller would have read them. One that did not answer keeps its place.
func (c *Caller) sees(cards []sensor.Card) []sensor.Card {
	if c == nil {
		return cards
	}
	cards = sensor.Filter(cards, func(card sensor.Card) bool {
		return c.Minors == nil || !card.MinorNumber.Valid || slices.Contains(c.Minors, card.MinorNumber.Value)
	})
	for i := range cards {
		processes := &cards[i].Sample.Processes.Value
		*processes = c.View.Processes(*processes)
	}
	return cards
}
