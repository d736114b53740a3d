package peer

import (
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/kernels"
)

// offsets lists how far round the ring each GPU's partners are: all the others, or the six nearest.
func (t *test) offsets() (offsets []int) {
	if t.exceedsPeerLimit() {
		return []int{1, -1, 2, -2, 3, -3}
	}
	for offset := 1; offset < len(t.endpoints); offset++ {
		offsets = append(offsets, offset)
	}
	return offsets
}

// copyAllAtOnce has every GPU send to all its partners, with no wait between. If any data is wrong, it does so once more.
func (t *test) copyAllAtOnce(hops []*hop) error {
	byPair := map[Pair]*hop{}
	for _, h := range hops {
		byPair[h.Pair] = h
	}
	x := exchange{test: t, out: map[*endpoint][]*hop{}, in: map[*endpoint][]*hop{}}
	for _, e := range t.endpoints {
		for _, offset := range t.offsets() {
			x.out[e] = append(x.out[e], byPair[Pair{e.Index, t.neighbour(e, offset).Index}])
			x.in[e] = append(x.in[e], byPair[Pair{t.neighbour(e, -offset).Index, e.Index}])
		}
	}
	err := x.run(false)
	if err == nil && anyDamaged(transfersOf(hops)) {
		err = x.run(true)
	}
	if err == nil && t.exceedsPeerLimit() {
		err = t.onEach(exchangeStep, (*endpoint).disableAll)
	}
	return err
}

const exchangeStep = "copying between all GPUs at once"

// An exchange holds each GPU's hops. A hop has the same place in both lists, which is that of its piece in both buffers.
type exchange struct {
	*test
	out, in map[*endpoint][]*hop
}

func (x exchange) piece(buffer harness.Region, place int, h *hop) (piece harness.Region, offset int) {
	// Eight of these fit a buffer.
	offset = place * x.copyBytes / 2
	return buffer.Slice(offset, h.bytes/2), offset
}

func (x exchange) run(isRetry bool) error {
	patterns := map[*endpoint]kernels.Pattern{}
	for _, e := range x.endpoints {
		patterns[e] = kernels.RandomPattern(e.rng)
	}
	err := x.onEach(exchangeStep, func(e *endpoint) error {
		for _, h := range x.out[e] {
			if !h.Direct {
				continue
			}
			if err := e.enable(h.to); err != nil {
				return err
			}
		}
		_, err := e.Write(e.data.Slice(0, len(x.out[e])*x.copyBytes/2), patterns[e])
		return err
	})
	if err == nil {
		err = x.onEach(exchangeStep, x.send)
	}
	if err != nil {
		return err
	}
	return x.onEach(exchangeStep, func(e *endpoint) error {
		for place, h := range x.in[e] {
			piece, offset := x.piece(e.inbox, place, h)
			wasWrong := h.Damage != ""
			isRight, err := h.verify("with all links busy, copy", piece, patterns[h.from].From(offset))
			if err != nil {
				return err
			}
			if isRetry {
				h.Intermittent = isRight == wasWrong // one try of the two was wrong
			}
			h.publish()
		}
		return nil
	})
}

// send queues all of a GPU's copies, and waits for them.
func (x exchange) send(e *endpoint) error {
	for place, h := range x.out[e] {
		to, _ := x.piece(h.to.inbox, place, h)
		from, _ := x.piece(e.data, place, h)
		if err := h.startCopy(e.stream, to, from); err != nil {
			return err
		}
	}
	return e.stream.Wait()
}
