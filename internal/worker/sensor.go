package worker

import (
	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/nvml"
)

// sense takes one look at every card, or at one. It leaves NVML for the end of the
// process to close, which is quicker and cannot hold the answer up.
func (c *child) sense(r Request) error {
	session, err := nvml.Open(func(gpu int, call string) { c.send(Message{Step: stepOf(gpu, call)}) })
	if err != nil {
		return err
	}
	count, err := session.Count()
	if err != nil {
		return err
	}
	c.send(Message{Count: &count})
	for index := range count {
		switch {
		case r.Index.Valid && r.Index.Value != index:
		case r.Stuck[index] != nil:
			c.send(Message{Cards: []Card{{GPU: nvml.Unreadable(index, r.Stuck[index])}}})
		default:
			c.send(Message{Cards: c.read(session, index, r.Listing)})
		}
	}
	return nil
}

func stepOf(gpu int, call string) *Step {
	whole := gpu == nvml.WholeNode
	return &Step{Name: call, GPU: api.Optional[int]{Value: gpu, Valid: !whole}, Patient: whole}
}

func (c *child) read(session *nvml.Session, index int, listing bool) []Card {
	card, err := session.Card(index)
	if err != nil {
		return []Card{{GPU: nvml.Unreadable(index, nvml.Explain(err))}}
	}
	identity := card.Identify()
	c.send(Message{Identity: &identity})

	instances := card.Instances() // first, so that a loss that this meets is in the card's attributes
	cards := []Card{describe(card, identity, listing)}
	for _, instance := range instances {
		cards = append(cards, describe(instance, instance.Identify(), listing))
	}
	return cards
}

func describe(card *nvml.Card, identity api.GPU, listing bool) (c Card) {
	if listing {
		c.GPU, _ = card.Complete(identity)
		return c
	}
	// These come first, so that a loss that they meet is in the attributes.
	c.Sample = nvml.NewSampler(card, identity.Identity).SampleBrief()
	c.GPU, _ = card.CompleteBrief(identity)
	return c
}
