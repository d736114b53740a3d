package peer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestUsualRateLeavesOutThePairItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var transfers []Transfer
		gpus := 2 + random.IntN(5)
		for i := range gpus * gpus {
			if i/gpus != i%gpus {
				transfers = append(transfers, Transfer{From: i / gpus, To: i % gpus, Route: fmt.Sprint(random.IntN(2)), Rate: float64(1 + random.IntN(9))})
			}
		}
		usualRate := usualRates(transfers)
		for _, own := range transfers {
			var others []float64
			for _, other := range transfers {
				if other.Route == own.Route && (!other.touches(own.From) || !other.touches(own.To)) {
					others = append(others, other.Rate)
				}
			}
			want := 0.0
			slices.Sort(others)
			if others != nil {
				want = others[len(others)*3/4]
			}
			if got := usualRate(own); got != want {
				t.Fatalf("got %v, want %v, for %v among %v", got, want, own, transfers)
			}
		}
	}
}
