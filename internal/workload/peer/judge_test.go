package peer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestUsualRateLeavesOutThePairItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var transfers []Transfer
		gpus := 2 + random.IntN(5)
		for i := range gpus * gpus {
			if i/gpus != i%gpus {
				transfers = append(transfers, Transfer{Link: Link{Pair: Pair{i / gpus, i % gpus}, Route: "NV18"}, Direct: true, Class: fmt.Sprint(random.IntN(2)), Rate: float64(1 + random.IntN(9))})
			}
		}
		usualRate := usualRates(transfers)
		for _, own := range transfers {
			var others []float64
			for _, other := range transfers {
				if other.Class == own.Class && (!other.touches(own.From) || !other.touches(own.To)) {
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

func TestRoundsHoldEachPairOnceAndEachGPUOnceInARound(t *testing.T) {
	for n := 2; n <= 17; n++ {
		met := map[[2]int]bool{}
		all := rounds(n)
		for _, round := range all {
			busy := map[int]bool{}
			for _, pair := range round {
				if met[pair] || busy[pair[0]] || busy[pair[1]] || pair[0] >= pair[1] || pair[1] >= n {
					t.Fatalf("%d GPUs: %v in %v", n, pair, all)
				}
				met[pair] = true
				busy[pair[0]] = true
				busy[pair[1]] = true
			}
		}
		if len(met) != n*(n-1)/2 || len(all) > n {
			t.Errorf("%d GPUs: %d pairs in %d rounds", n, len(met), len(all))
		}
	}
}

// nccl-tests gives 2(n-1)/n times the algorithm's bandwidth.
func TestBusRate(t *testing.T) {
	if two, eight := busRate(1e9, 2, 0.5), busRate(1e9, 8, 0.5); two != 2e9 || eight != 3.5e9 {
		t.Errorf("got %g and %g", two, eight)
	}
}

// A virtual machine may call every route PHB, though copies between its sockets are far slower.
func TestHiddenSocketsAreNotSlow(t *testing.T) {
	for gpus := 3; gpus <= 16; gpus++ {
		var transfers []Transfer
		for i := range gpus * gpus {
			pair := Pair{i / gpus, i % gpus}
			rate := 9e9
			if (pair.From < gpus/2) == (pair.To < gpus/2) {
				rate = 26e9
			}
			if pair.From != pair.To {
				transfers = append(transfers, Transfer{Link: Link{Pair: pair, Route: api.RoutePHB, Limit: 31.5e9, Timed: true}, Direct: true, Rate: rate})
			}
		}
		slownessOf := slowness(transfers)
		for _, transfer := range transfers {
			if how := slownessOf(transfer); how != "" {
				t.Fatalf("%d GPUs: %v: %s", gpus, transfer.Pair, how)
			}
		}
	}
}

func TestRoutesThatDifferByDesignAreNotWorse(t *testing.T) {
	for _, c := range []struct {
		name  string
		cards []Card
		// islands gives each card's group of bridged ones.
		islands []int
	}{
		{"bridged pairs", slices.Repeat([]Card{{ActiveLinks: 12}}, 6), []int{0, 0, 1, 1, 2, 2}},
		{"some pairs bridged", []Card{{ActiveLinks: 4}, {ActiveLinks: 4}, {DownLinks: 4}, {DownLinks: 4}}, []int{0, 0, 1, 2}},
		{"a four-way bridge and a card without", append(slices.Repeat([]Card{{ActiveLinks: 18}}, 4), Card{DownLinks: 18}), []int{0, 0, 0, 0, 1}},
		{"a card of another bridge", slices.Repeat([]Card{{ActiveLinks: 12, DownLinks: 6}}, 4), []int{0, 0, 0, 1}},
	} {
		var links []Link
		for from := range c.cards {
			c.cards[from].Index = from
			for to := range c.cards {
				link := Link{Pair: Pair{from, to}, Route: api.RouteSys, Timed: true}
				if c.islands[from] == c.islands[to] {
					link.Route = "NV6"
				}
				if from != to {
					links = append(links, link)
				}
			}
		}
		for _, card := range c.cards {
			if how := describeWorseRoute(card, c.cards, links); how != "" {
				t.Errorf("%s: gpu %d: %s", c.name, card.Index, how)
			}
		}
	}
}
