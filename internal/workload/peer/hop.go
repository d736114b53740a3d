package peer

import (
	"errors"
	"fmt"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/harness"
	"github.com/gpud/gpud/internal/suite"
	"github.com/gpud/gpud/kernels"
)

// A hop is a transfer at work, with its two GPUs.
type hop struct {
	Transfer
	from, to *endpoint
	// bytes is the size of one copy.
	bytes  int
	report func(Progress)
}

func (t *test) newHop(check string, from, to *endpoint) *hop {
	// This much reaches PCIe's rate, and more would take long on a slow route.
	const overPCIe = 16 << 20
	pair := Pair{from.Index, to.Index}
	h := &hop{Transfer: Transfer{Link: t.links[pair], Check: check}, from: from, to: to, bytes: t.copyBytes, report: t.report}
	h.Pair = pair
	there, back := from.access[to], to.access[from]
	isNVLink := suite.IsNVLink(h.Route)
	h.Direct = there.Direct && back.Direct && (isNVLink || !t.task.Staged)
	h.Atomics = h.Direct && there.Atomics
	if isNVLink && !h.Direct {
		h.Limit = 0 // the data does not take that route
	}
	if !isNVLink || !h.Direct {
		h.bytes = min(h.bytes, overPCIe)
	}
	h.Class = fmt.Sprint(from.Name, to.Name, h.Route, h.Limit, h.Direct, there.Rank)
	return h
}

func transfersOf(hops []*hop) []*Transfer {
	transfers := make([]*Transfer, len(hops))
	for i, h := range hops {
		transfers[i] = &h.Transfer
	}
	return transfers
}

// publish tells the parent how the transfer stands.
func (h *hop) publish() {
	transfer := h.Transfer
	h.report(Progress{Transfer: &transfer})
}

// move runs work that sends data over the hop. The parent knows meanwhile, since the work may never return.
func (h *hop) move(work func() error) error {
	h.Moving = true
	h.publish()
	err := work()
	h.Moving = false
	if errors.Is(err, cuda.NVLinkUncorrectable) || errors.Is(err, cuda.ECCUncorrectable) {
		h.Damage = err.Error()
		h.Intermittent = false
		h.Uncorrectable = true
	}
	h.publish()
	if err != nil {
		return fmt.Errorf("gpu %d to gpu %d: %w", h.From, h.To, err)
	}
	return nil
}

// startCopy queues a copy in a stream of the current context.
func (h *hop) startCopy(stream cuda.Stream, to, from harness.Region) error {
	return stream.StartPeerCopy(to.Start(), h.to.Context, from.Start(), h.from.Context, from.Bytes())
}

// verify has the receiving GPU check a pattern. The first damage is published at once, since a dying card may let nothing follow.
func (h *hop) verify(what string, region harness.Region, pattern kernels.Pattern) (isRight bool, err error) {
	damage, err := h.to.verify(region, pattern)
	if err != nil {
		return false, err
	}
	h.Words += float64(region.Bytes() / 8)
	if damage != "" && h.Damage == "" {
		h.Damage = fmt.Sprintf("%s from gpu %d to gpu %d: %s", what, h.From, h.To, damage)
		h.publish()
	}
	return damage == "", nil
}
