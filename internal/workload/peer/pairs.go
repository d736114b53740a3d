package peer

import (
	"fmt"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/workload/checks"
	"github.com/gpud/gpud/kernels"
)

// checkPairs catches a link that corrupts data or is slow. It tests each pair in both
// directions, and then loads all the links at once.
func (t *test) checkPairs(*Summary) ([]*Transfer, error) {
	var all []*hop
	for _, round := range rounds(len(t.endpoints)) {
		var pairs [][]*hop
		for _, places := range round {
			a, b := t.endpoints[places[0]], t.endpoints[places[1]]
			pairs = append(pairs, []*hop{t.newHop(checks.Peer, a, b), t.newHop(checks.Peer, b, a)})
		}
		all = append(all, slices.Concat(pairs...)...)
		if err := inParallel(pairs, func(both []*hop) error { return t.withPeerAccess(both, (*hop).tryEachMethod) }); err != nil {
			return nil, err
		}
	}
	transfers := transfersOf(all)
	if anyDamaged(transfers) {
		return transfers, nil
	}
	err := t.retimeSlowOnes(all)
	if err == nil && !anyDamaged(transfers) {
		err = t.copyAllAtOnce(all)
	}
	if err == nil && t.plan.Level == api.Deep {
		err = t.copyWithHost()
	}
	return transfers, err
}

// rounds pairs off n places as a round-robin tournament does: each meets every other
// once, and at most one in a round. That takes n-1 rounds, or n if n is odd.
func rounds(n int) (all [][][2]int) {
	turning := n - 1 + n%2
	for round := range turning {
		var pairs [][2]int
		for a := range turning {
			b := (round - a + turning) % turning
			if b == a {
				b = turning // the place that does not turn, which is empty if n is odd
			}
			if a < b && b < n {
				pairs = append(pairs, [2]int{a, b})
			}
		}
		all = append(all, pairs)
	}
	return all
}

// withPeerAccess works on each of the hops between two GPUs in turn, with the direct path open if there is one.
func (t *test) withPeerAccess(hops []*hop, work func(*hop) error) error {
	a, b := hops[0].from, hops[0].to
	onBoth := func(do func(e, other *endpoint) error) error {
		if err := a.Context.With(func() error { return do(a, b) }); err != nil {
			return a.explain(err)
		}
		return b.explain(b.Context.With(func() error { return do(b, a) }))
	}
	if hops[0].Direct {
		if err := onBoth((*endpoint).enable); err != nil {
			return err
		}
	}
	for _, h := range hops {
		step := fmt.Sprintf("copying from gpu %d to gpu %d", h.From, h.To)
		if err := onBoth(func(e, _ *endpoint) error { return e.Begin(step) }); err != nil {
			return err
		}
		if err := h.move(func() error { return work(h) }); err != nil {
			return err
		}
	}
	if t.exceedsPeerLimit() {
		return onBoth(func(e, _ *endpoint) error { return e.disableAll() })
	}
	return nil
}

// A method moves data over a hop, and verifies it. None needs poison: the target still holds another pattern.
type method func(*hop) (isRight bool, err error)

func (h *hop) tryEachMethod() error {
	methods := []method{(*hop).byCopyEngine}
	if h.Direct {
		methods = append(methods, (*hop).byLoads, (*hop).byStores)
	}
	if h.Atomics {
		methods = append(methods, (*hop).byAtomics)
	}
	for _, move := range methods {
		if err := h.try(move); err != nil || h.Damage != "" {
			return err
		}
	}
	h.Proven = true
	return nil
}

// try repeats a method once if it fails. The failure stands either way.
func (h *hop) try(move method) error {
	isRight, err := move(h)
	if err == nil && !isRight {
		h.Intermittent, err = move(h)
	}
	return err
}

// byCopyEngine wakes the link with one copy. It queues the others back to back, so that the host's delays are not timed with them.
func (h *hop) byCopyEngine() (bool, error) {
	pattern, err := h.from.fill(h.from.data.Slice(0, slots*h.bytes))
	if err != nil {
		return false, err
	}
	for _, batch := range []struct{ first, count int }{{0, 1}, {1, slots - 1}} {
		var seconds []float64
		err := h.from.Context.With(func() (err error) {
			seconds, err = cuda.TimedEach(batch.count, func(i int) error {
				offset := (batch.first + i) * h.bytes
				return h.startCopy(cuda.DefaultStream, h.to.inbox.Slice(offset, h.bytes), h.from.data.Slice(offset, h.bytes))
			})
			return err
		})
		if err != nil {
			return false, err
		}
		offset := batch.first * h.bytes
		isRight, err := h.verify("copy", h.to.inbox.Slice(offset, batch.count*h.bytes), pattern.From(offset))
		if !isRight {
			return false, err
		}
		h.Rate = max(h.Rate, float64(h.bytes)/slices.Min(seconds))
	}
	return true, nil
}

// kernelBytes is less than a copy's, since loads over PCIe can be many times slower.
func (h *hop) kernelBytes() int {
	return h.bytes / 4
}

func (h *hop) byLoads() (bool, error) {
	source := h.from.data.Slice(0, h.kernelBytes())
	pattern, err := h.from.fill(source)
	if err != nil {
		return false, err
	}
	return h.verify("kernel loads", source, pattern)
}

func (h *hop) byStores() (bool, error) {
	target := h.to.inbox.Slice(0, h.kernelBytes())
	pattern, err := h.from.fill(target)
	if err != nil {
		return false, err
	}
	return h.verify("kernel stores", target, pattern)
}

// byAtomics has both GPUs add to the same words at once.
func (h *hop) byAtomics() (bool, error) {
	tile := h.to.inbox.Slice(0, kernels.MemoryTileBytes)
	sum, err := h.to.fill(tile)
	if err != nil {
		return false, err
	}
	launches := map[*endpoint]kernels.Launch{}
	both := []*endpoint{h.from, h.to}
	for _, e := range both {
		launch, added := kernels.AddAtomically(e.GPU, tile.Start(), kernels.RandomPattern(e.rng))
		launches[e] = launch
		sum = sum.Plus(added)
	}
	err = inParallel(both, func(e *endpoint) error {
		return e.Context.With(func() error {
			_, err := e.run(launches[e])
			return err
		})
	})
	if err != nil {
		return false, err
	}
	return h.verify("atomic adds", tile, sum)
}

// retimeSlowOnes measures each hop that seems slow again, alone: those of a round may have shared a
// switch or an uplink. That can raise what is usual, and so make others seem slow in their turn.
func (t *test) retimeSlowOnes(hops []*hop) error {
	retimed := map[*hop]bool{}
	for {
		transfers := make([]Transfer, len(hops))
		for i, h := range hops {
			transfers[i] = h.Transfer
		}
		slownessOf := slowness(transfers)
		slow := slices.DeleteFunc(slices.Clone(hops), func(h *hop) bool { return retimed[h] || slownessOf(h.Transfer) == "" })
		if len(slow) == 0 {
			return nil
		}
		for _, h := range slow {
			retimed[h] = true
			if err := t.withPeerAccess([]*hop{h}, func(h *hop) error { return h.try((*hop).byCopyEngine) }); err != nil {
				return err
			}
		}
	}
}
