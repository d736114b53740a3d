package harness

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/kernels"
)

// A batch lays jobs out in the workspace: all inputs, then a cell for each job.
// However many jobs it has, a round costs one copy each way.
type batch struct {
	rig     *Harness
	base    cuda.Ptr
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

func (r *Harness) newBatch(jobs []Job) (*batch, error) {
	b := &batch{rig: r}
	for i := range jobs {
		if jobs[i].MinArch <= r.GPU.Arch {
			b.entries = append(b.entries, &entry{Job: &jobs[i]})
		}
	}
	b.layOutInputs()

	end, shift := len(b.inputs), 0
	for _, e := range b.entries {
		// Sizes depend on how the addresses are aligned, but not on where they are.
		e.out = e.Misalign
		sizing := e.plan(r.GPU, 0)
		e.start, e.tickets, e.trace = end, end, end+padded(kernels.TicketBytes)
		e.out += e.trace + padded(sizing.Blocks*kernels.SealedBytes)
		end = e.out - e.Misalign + padded(e.Misalign+sizing.OutputBytes)
		// Each job starts on the SM after the last one's, so that small ones cover the card.
		e.end, e.firstShift, shift = end, shift, shift+sizing.Blocks
	}

	var err error
	if b.base, err = r.reserve(end); err != nil {
		return nil, err
	}
	launches := make([]*kernels.Launch, len(b.entries))
	for i, e := range b.entries {
		e.launch = e.plan(r.GPU, b.base)
		launches[i] = &e.launch
	}
	if err := r.Load(launches...); err != nil {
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
	placed, end := map[identity]int{}, 0
	for _, e := range b.entries {
		for _, in := range e.Inputs {
			id := identity{bytes: len(in.Data), misalign: in.Misalign}
			if len(in.Data) > 0 {
				id.first = &in.Data[0]
			}
			if _, ok := placed[id]; !ok {
				placed[id], end = end+in.Misalign, end+padded(in.Misalign+len(in.Data))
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

func (e *entry) plan(gpu kernels.GPU, base cuda.Ptr) kernels.Launch {
	at := Buffers{Out: base.Add(e.out), Tickets: base.Add(e.tickets)}
	for _, offset := range e.in {
		at.In = append(at.In, base.Add(offset))
	}
	return e.Plan(gpu, at)
}

// round runs some of the entries, in order, once more. Each round has its own poison,
// and moves every block on, so that all rounds together take it round the card.
func (b *batch) round(entries []*entry, number int) error {
	if len(entries) == 0 {
		return nil
	}
	if err := b.rig.beat(); err != nil {
		return err
	}
	start, end := entries[0].start, entries[len(entries)-1].end
	before := bytes.Repeat([]byte{0xa5 ^ byte(number*0x3b)}, end-start)
	for _, e := range entries {
		clear(before[e.tickets-start:][:kernels.TicketBytes])
		copy(before[e.out-start:], e.Initial)
	}
	if err := b.base.Add(start).Upload(before); err != nil {
		return err
	}

	seconds := make([]float64, len(entries))
	for i, e := range entries {
		var err error
		if e.Timed {
			seconds[i], err = cuda.Timed(func() error { return b.queue(e, number) })
		} else {
			err = b.queue(e, number)
		}
		if err != nil {
			return err
		}
	}
	if err := cuda.Synchronize(); err != nil {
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
		for _, sm := range result.sms {
			b.rig.seen[sm] = true
		}
	}
	if last := &entries[0].runs[len(entries[0].runs)-1]; last.broken == "" && !bytes.Equal(before, after) {
		last.broken = "memory around the outputs changed"
	}
	return nil
}

func (b *batch) queue(e *entry, round int) error {
	sms := b.rig.GPU.SMs
	grid := (e.launch.Blocks + sms - 1) / sms * sms
	return b.rig.library.Run(&e.launch, kernels.Placement{Grid: grid, Shift: e.firstShift + round*(sms/maxRounds+1), Trace: b.base.Add(e.trace)})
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
	if result.sms, ok = readTrace(take(e.trace, e.launch.Blocks*kernels.SealedBytes)); !ok {
		result.broken = fmt.Sprintf("block %d of %d left no sign of having run", len(result.sms), e.launch.Blocks)
	} else if !bytes.Equal(cell, expected) {
		result.broken = "memory around the output changed"
	}
	return result
}

// readTrace stops at the first block whose record is not whole.
func readTrace(trace []byte) (sms []int, ok bool) {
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
