package kernels

import (
	"math/rand/v2"
	"sync"
	"unsafe"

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

func wordsOf(data []byte) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/8)
}

// Fill writes the pattern to host memory.
func (p Pattern) Fill(data []byte) {
	words := wordsOf(data)
	for i := range words {
		words[i] = p.Start + uint64(i)*p.Step
	}
}

// scan returns the sum of the words, and every bit that is wrong in any.
func (p Pattern) scan(words []uint64) (sum, wrongBits uint64) {
	for i, got := range words {
		sum += got
		wrongBits |= got ^ (p.Start + uint64(i)*p.Step)
	}
	return sum, wrongBits
}

// Verify tallies host memory as the kernels do device memory. Addresses count from 0.
func (p Pattern) Verify(data []byte) Tally {
	// One core reads far slower than the GPU has written.
	const pieces = 4
	words := wordsOf(data)
	var sums, wrong [pieces]uint64
	var scanning sync.WaitGroup
	for i := range pieces {
		first, end := i*len(words)/pieces, (i+1)*len(words)/pieces
		scanning.Go(func() { sums[i], wrong[i] = p.From(8 * first).scan(words[first:end]) })
	}
	scanning.Wait()

	var t Tally
	var wrongBits uint64
	for i := range pieces {
		t.Sum += sums[i]
		wrongBits |= wrong[i]
	}
	for i := 0; wrongBits != 0 && i < len(words); i++ {
		if bits := words[i] ^ (p.Start + uint64(i)*p.Step); bits != 0 {
			if t.BadWords < faultsKept {
				t.Faults[t.BadWords] = Fault{cuda.Ptr(8 * i), bits}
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
