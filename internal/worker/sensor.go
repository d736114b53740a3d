package worker

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/probe"
)

// sense takes one look at every card, or at one. It leaves NVML for the end of the
// process to close, which is quicker and cannot hold the answer up.
func (c *child) sense(only api.Optional[int]) error {
	session, err := probe.Open(func(gpu int, call string) {
		whole := gpu == probe.WholeNode
		c.send(Message{Step: &Step{Name: call, GPU: api.Optional[int]{Value: gpu, Valid: !whole}, Patient: whole}})
	})
	if err != nil {
		return err
	}
	count, err := session.Count()
	if err != nil {
		return err
	}
	c.send(Message{Count: &count})
	for index := range count {
		if !only.Valid || only.Value == index {
			c.send(Message{Cards: c.read(session, index)})
		}
	}
	return nil
}

func (c *child) read(session *probe.Session, index int) []Card {
	card, err := session.Card(index)
	if err != nil {
		return []Card{{GPU: probe.Unreadable(index, probe.Explain(err))}}
	}
	identity := card.Identify()
	c.send(Message{Identity: &identity})

	// Usage comes first, so that a loss that it meets is in the attributes.
	usage := card.Usage()
	gpu, _ := card.Complete(identity)
	cards := []Card{{gpu, usage}}
	for _, instance := range card.Instances() {
		usage := instance.Usage()
		gpu, _ := instance.Attributes()
		cards = append(cards, Card{gpu, usage})
	}
	return cards
}
