package harness

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/kernels"
)

// A batch lays jobs out in the workspace: all inputs, a cell for each job, and the
// scratch memory that they take turns with. However many jobs it has, a round costs one copy each way.
type batch struct {
	harness *Harness
	base    cuda.Ptr
	scratch int // its offset
	inputs  []byte
	entries []*entry
}

// An entry is a job in its place. Offsets count from the workspace's start.
type entry struct {
	*Job
	launch              kernels.Launch
	in                  []int
	start, end          int // of its cell
	tickets, trace, out int
	firstShift          int
	runs                []run
}

// A run is what one launch left behind.
type run struct {
	output []byte
	// sms holds each block's SM.
	sms     []int
	seconds float64
	// broken says why none of it can be believed, if so.
	broken string
}

// The gap between buffers is also a guard, which no kernel may write to.
const gap = 128

func padded(bytes int) int {
	return (bytes + 2*gap - 1) / gap * gap
}

func (h *Harness) newBatch(jobs []Job) (*batch, error) {
	b := &batch{harness: h}
	for i := range jobs {
		if jobs[i].MinArch <= h.GPU.Arch {
			b.entries = append(b.entries, &entry{Job: &jobs[i]})
		}
	}
	b.layOutInputs()

	end := len(b.inputs)
	var shift, scratchBytes int
	for _, e := range b.entries {
		// Sizes depend on how the addresses are aligned, but not on where they are.
		e.out = e.Misalign
		sizing := e.Plan(h.GPU, b.buffers(e))
		scratchBytes = max(scratchBytes, sizing.ScratchBytes)
		e.start = end
		e.tickets = end
		e.trace = end + padded(kernels.TicketBytes)
		e.out += e.trace + padded(sizing.Blocks*kernels.SealedBytes)
		end = e.out - e.Misalign + padded(e.Misalign+sizing.OutputBytes)
		e.end = end
		// Each job starts on the SM after the last one's, so that small ones cover the card.
		e.firstShift = shift
		shift += sizing.Blocks
	}

	b.scratch = end
	var err error
	if b.base, err = h.reserve(end + scratchBytes); err != nil {
		return nil, err
	}
	launches := make([]*kernels.Launch, len(b.entries))
	for i, e := range b.entries {
		e.launch = e.Plan(h.GPU, b.buffers(e))
		launches[i] = &e.launch
		if e.Link == nil {
			continue
		}
		if err := e.Link(h.GPU, b.inputs[e.in[0]:], b.buffers(e)); err != nil {
			return nil, err
		}
	}
	if err := h.Load(launches...); err != nil {
		return nil, err
	}
	return b, b.base.Upload(b.inputs)
}

// layOutInputs places data that several jobs share only once.
func (b *batch) layOutInputs() {
	type identity struct {
		first           *byte
		bytes, misalign int
	}
	placed := map[identity]int{}
	end := 0
	for _, e := range b.entries {
		for _, in := range e.Inputs {
			id := identity{bytes: len(in.Data), misalign: in.Misalign}
			if len(in.Data) > 0 {
				id.first = &in.Data[0]
			}
			if _, ok := placed[id]; !ok {
				placed[id] = end + in.Misalign
				end += padded(in.Misalign + len(in.Data))
			}
			e.in = append(e.in, placed[id])
		}
	}
	// A read past an input finds NaNs, in any floating-point type.
	b.inputs = bytes.Repeat([]byte{0xff}, end)
	for _, e := range b.entries {
		for i, in := range e.Inputs {
			copy(b.inputs[e.in[i]:], in.Data)
		}
	}
}

func (b *batch) buffers(e *entry) Buffers {
	at := Buffers{Out: b.base.Add(e.out), Tickets: b.base.Add(e.tickets), Scratch: b.base.Add(b.scratch)}
	for _, offset := range e.in {
		at.In = append(at.In, b.base.Add(offset))
	}
	return at
}

// round runs some of the entries, in order, once more. Each round has its own poison,
// and moves every block on, so that all rounds together take it round the card.
func (b *batch) round(entries []*entry, number int) error {
	if len(entries) == 0 {
		return nil
	}
	if err := b.harness.heartbeat(); err != nil {
		return err
	}
	start, end := entries[0].start, entries[len(entries)-1].end
	before := b.harness.poison(0xa5^byte(number*0x3b), end-start)
	for _, e := range entries {
		clear(before[e.tickets-start:][:kernels.TicketBytes])
		copy(before[e.out-start:], e.Initial)
	}
	if err := b.base.Add(start).Upload(before); err != nil {
		return err
	}

	seconds, err := b.launch(entries, number)
	if err != nil {
		return err
	}
	if err := b.inject(entries); err != nil {
		return err
	}

	after := make([]byte, len(before))
	if err := b.base.Add(start).Download(after); err != nil {
		return err
	}
	for i, e := range entries {
		result := e.read(after[e.start-start:e.end-start], before[e.start-start:e.end-start])
		result.seconds = seconds[i]
		e.runs = append(e.runs, result)
		b.harness.VerifiedOperations += e.Operations
		for _, sm := range result.sms {
			b.harness.seen[sm] = true
		}
	}
	if last := &entries[0].runs[len(entries[0].runs)-1]; last.broken == "" && !bytes.Equal(before, after) {
		last.broken = "memory around the outputs changed"
	}
	return nil
}

// poison returns so many equal bytes, in the one buffer that all rounds share. Fresh
// memory would cost a page fault for every 4 KiB.
func (h *Harness) poison(value byte, size int) []byte {
	h.poisoned = append(slices.Grow(h.poisoned[:0], size), value)
	for len(h.poisoned) < size {
		h.poisoned = append(h.poisoned, h.poisoned[:min(len(h.poisoned), size-len(h.poisoned))]...)
	}
	return h.poisoned
}

// launch runs the entries to their end. It times them if the first one is timed.
func (b *batch) launch(entries []*entry, round int) (seconds []float64, err error) {
	if entries[0].Timed {
		return cuda.TimedEach(len(entries), func(i int) error { return b.queue(entries[i], round) })
	}
	for _, e := range entries {
		if err := b.queue(e, round); err != nil {
			return nil, err
		}
	}
	return make([]float64, len(entries)), cuda.Synchronize()
}

func (b *batch) queue(e *entry, round int) error {
	sms := b.harness.GPU.SMs
	grid := (e.launch.Blocks + sms - 1) / sms * sms
	at := kernels.Placement{Grid: grid, Shift: e.firstShift + round*(sms/maxRounds+1), Trace: b.base.Add(e.trace)}
	if err := b.harness.library.Run(&e.launch, at); err != nil {
		return err
	}
	return b.harness.afterQueueing()
}

// read takes a run from the entry's cell. It copies what the launch was to write
// into expected, after which the two differ only where nothing should have changed.
func (e *entry) read(cell, expected []byte) run {
	take := func(offset, size int) []byte {
		data := cell[offset-e.start:][:size]
		copy(expected[offset-e.start:], data)
		return data
	}
	result := run{output: take(e.out, e.launch.OutputBytes)}
	var ok bool
	result.sms, ok = readTrace(take(e.trace, e.launch.Blocks*kernels.SealedBytes))
	if !ok {
		result.broken = fmt.Sprintf("block %d of %d left no sign of having run", len(result.sms), e.launch.Blocks)
	} else if !bytes.Equal(cell, expected) {
		result.broken = "memory around the output changed"
	}
	return result
}

// readTrace stops at the first block whose record is not whole.
func readTrace(trace []byte) (sms []int, ok bool) {
	sms = make([]int, 0, len(trace)/kernels.SealedBytes)
	for record := range slices.Chunk(trace, kernels.SealedBytes) {
		sm, ok := kernels.Unseal(record)
		if !ok {
			return sms, false
		}
		sms = append(sms, sm)
	}
	return sms, true
}

// broken returns why one of the entry's runs cannot be believed, if so.
func (e *entry) broken() string {
	for _, r := range e.runs {
		if r.broken != "" {
			return r.broken
		}
	}
	return ""
}

// inputsChanged reports whether the GPU holds other inputs than it was sent.
func (b *batch) inputsChanged() (bool, error) {
	held := make([]byte, len(b.inputs))
	err := b.base.Download(held)
	return !bytes.Equal(held, b.inputs), err
}
