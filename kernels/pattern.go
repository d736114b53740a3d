package kernels

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// Pattern gives 64-bit word i of a buffer the value Start + i × Step.
type Pattern struct {
	Start, Step uint64
}

// RandomPattern has an odd step, so no two of its words are alike.
func RandomPattern(rng *rand.Rand) Pattern {
	return Pattern{rng.Uint64(), rng.Uint64() | 1}
}

// Inverse has every bit the other way.
func (p Pattern) Inverse() Pattern {
	return Pattern{^p.Start, -p.Step}
}

// From returns the part of the pattern that begins so many bytes in.
func (p Pattern) From(bytes int) Pattern {
	return Pattern{p.Start + uint64(bytes/8)*p.Step, p.Step}
}

// Sum adds up the words in so many bytes, a multiple of 16.
func (p Pattern) Sum(bytes int) uint64 {
	n := uint64(bytes / 8)
	return n*p.Start + n/2*(n-1)*p.Step
}

// Fill writes the pattern to host memory.
func (p Pattern) Fill(data []byte) {
	for word := p.Start; len(data) >= 8; word, data = word+p.Step, data[8:] {
		order.PutUint64(data, word)
	}
}

// Verify tallies host memory as the kernels do device memory. Addresses count from 0.
func (p Pattern) Verify(data []byte) Tally {
	var t Tally
	for offset, want := 0, p.Start; offset+8 <= len(data); offset, want = offset+8, want+p.Step {
		got := order.Uint64(data[offset:])
		t.Sum += got
		if got != want {
			if t.BadWords < faultsKept {
				t.Faults[t.BadWords] = Fault{cuda.Ptr(offset), got ^ want}
			}
			t.BadWords++
		}
	}
	return t
}

const faultsKept = 8

// Tally is what verifying passes found. It must start as zeros.
type Tally struct {
	// Sum is of every word read, and so proves that all were.
	Sum      uint64
	BadWords uint64
	// Faults holds the first few that were found.
	Faults [faultsKept]Fault
}

// Fault is a word with wrong bits.
type Fault struct {
	Address cuda.Ptr
	Bits    uint64
}
