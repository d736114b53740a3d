package harness

import (
	"math/rand/v2"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/kernels"
)

// An injection flips one bit on the device, once, between a kernel's writing it and
// its being verified. Nothing that judges results knows of it.
type injection struct {
	rng *rand.Rand
	sm  api.Optional[int]
}

// Inject flips a bit in the work that follows: if an SM is given, one that it wrote.
func (h *Harness) Inject(rng *rand.Rand, sm api.Optional[int]) {
	h.injection = &injection{rng, sm}
}

// InjectionPending reports whether the bit is still to be flipped.
func (h *Harness) InjectionPending() bool {
	return h.injection != nil
}

// CancelInjection drops an injection that found no place.
func (h *Harness) CancelInjection() {
	h.injection = nil
}

// InjectInto flips the pending bit, if there is one, somewhere in these bytes.
func (h *Harness) InjectInto(data cuda.Ptr, bytes int) error {
	if h.injection == nil {
		return nil
	}
	rng := h.injection.rng
	h.injection = nil
	flip := kernels.FlipBit(data.Add(rng.IntN(bytes)), rng.IntN(8))
	if err := h.Load(&flip); err != nil {
		return err
	}
	return h.Queue(&flip)
}

// inject chooses among the outputs of a round that has just run.
func (b *batch) inject(entries []*entry) error {
	if b.harness.injection == nil {
		return nil
	}
	rng := b.harness.injection.rng
	sm := b.harness.injection.sm
	for _, i := range rng.Perm(len(entries)) {
		e := entries[i]
		trace := make([]byte, e.launch.Blocks*kernels.SealedBytes)
		if err := b.base.Add(e.trace).Download(trace); err != nil {
			return err
		}
		sms, whole := readTrace(trace)
		if !whole || sm.Valid && !slices.Contains(sms, sm.Value) {
			continue
		}
		var offsets []int
		for offset := range e.launch.OutputBytes {
			if block := e.launch.Writer(offset); block != kernels.NoOneBlock && (!sm.Valid || sms[block] == sm.Value) {
				offsets = append(offsets, offset)
			}
		}
		if len(offsets) > 0 {
			return b.harness.InjectInto(b.base.Add(e.out+offsets[rng.IntN(len(offsets))]), 1)
		}
	}
	return nil
}
