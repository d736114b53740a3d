package sensor

import (
	"context"
	"slices"
	"sync"

	"github.com/gpud/gpud/api"
)

// Refresh reads the cards again, but for those that had a problem: a second look
// at a hung one would cost the same wait, and leave another child stuck.
func Refresh(ctx context.Context, all, cards []Card) ([]Card, *api.Problem) {
	ctx, cancel := HalfOf(ctx)
	defer cancel()
	var fresh []Card
	if sound := Filter(cards, func(c Card) bool { return c.Problem == nil }); slices.ContainsFunc(all, hasProblem) || len(sound) == 1 {
		fresh = senseEach(ctx, sound)
	} else {
		var problem *api.Problem
		if fresh, problem = sense(ctx, toChoose); problem != nil {
			return cards, problem
		}
	}
	if problem := nodesProblem(fresh); problem != nil {
		return cards, problem
	}

	cards = slices.Clone(cards)
	for i, old := range cards {
		same := Filter(fresh, func(c Card) bool { return c.UUID == old.UUID })
		broken := Filter(fresh, func(c Card) bool { return c.Index == old.Index && c.Problem != nil })
		switch {
		case old.Problem != nil:
		case len(same) > 0:
			cards[i] = same[0]
		case len(broken) > 0:
			cards[i].Problem = broken[0].Problem
		default:
			cards[i].Problem = &api.Problem{Code: api.ReasonNoGPU, Message: "the driver no longer lists it. See 'gpud list'."}
		}
	}
	return cards, nil
}

func senseEach(ctx context.Context, cards []Card) []Card {
	readings := make([][]Card, len(cards))
	var children sync.WaitGroup
	for i, card := range cards {
		if i == 0 || card.Index != cards[i-1].Index {
			children.Go(func() { readings[i] = senseOne(ctx, card.Index, toChoose) })
		}
	}
	children.Wait()
	return slices.Concat(readings...)
}
