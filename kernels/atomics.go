package kernels

import (
	"bytes"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// AtomicTypes lists what can be added atomically.
var AtomicTypes = []Type{Int8, Uint8, Int32, Int64, Float16, Float32, Float64}

const atomicThreads = 128

// Atomics is a way to add many values to a few cells.
type Atomics struct {
	Type Type
	// Native uses CUDA's atomicAdd in place of compare-and-swap.
	Native bool
	// Shared gives each block its own cells, which it keeps in shared memory.
	Shared bool
	// Cells must fill a whole number of 4-byte words.
	Cells, Blocks int
}

// NativeAtomicsFrom returns the first SM arch with an atomicAdd for t, if any has one.
func NativeAtomicsFrom(t Type) (arch int, ok bool) {
	if t == Float16 {
		return 70, true
	}
	return 60, t.size > 1
}

// Launch adds addends[i] to cell targets[i], an int32. The cells are the output.
func (a Atomics) Launch(cells, addends, targets cuda.Ptr, count int) Launch {
	slab := a.Cells * a.Type.size
	launch := Launch{
		image: "atomics", kernel: "atomics_" + a.Type.name, threads: line(atomicThreads),
		args: bytesOf(struct {
			addends, targets, cells      cuda.Ptr
			count                        int
			cellCount, native, shared, _ uint32
		}{addends, targets, cells, count, uint32(a.Cells), flag(a.Native), flag(a.Shared), 0}),
		Blocks: a.Blocks, OutputBytes: slab, Writer: func(int) int { return NoOneBlock },
	}
	if a.Shared {
		launch.sharedBytes = slab
		launch.OutputBytes = a.Blocks * slab
		launch.Writer = inSlabs(slab)
	}
	return launch
}

// Answer needs floating-point sums that no order of additions would round.
func (a Atomics) Answer(before, addends, targets Array) Answer {
	cells := Array{a.Type, bytes.Clone(before.Data)}
	for i := range addends.Len() {
		cell := int(targets.Int(i))
		if a.Shared {
			cell += i / atomicThreads % a.Blocks * a.Cells
		}
		if a.Type.IsInteger() {
			cells.SetInt(cell, cells.Int(cell)+addends.Int(i))
		} else {
			cells.Set(cell, cells.At(cell)+addends.At(i))
		}
	}
	return Exactly(cells)
}
