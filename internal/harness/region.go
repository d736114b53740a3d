package harness

import (
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/kernels"
)

// Region is device memory, in one or more pieces, that a pattern runs through as one.
type Region []piece

type piece struct {
	at    cuda.Ptr
	bytes int
}

// Allocate takes as much as it can of so many bytes, in whole tiles. It fails only
// if it gets nothing.
func (h *Harness) Allocate(bytes int) (Region, error) {
	// Allocations are made in pages of this size.
	const smallest = 2 << 20
	if err := h.allocateTally(); err != nil {
		return nil, err
	}
	const tile = kernels.MemoryTileBytes
	var region Region
	wanted := max(1, bytes/tile)
	for tiles := wanted; tiles > 0; tiles = min(tiles, wanted-region.Bytes()/tile) {
		at, err := cuda.Alloc(tiles * tile)
		switch {
		case err == nil:
			region = append(region, piece{at, tiles * tile})
		case !errors.Is(err, cuda.OutOfMemory):
			return nil, errors.Join(err, region.Free())
		case tiles*tile > smallest:
			tiles /= 2
		case region == nil:
			return nil, err
		default:
			return region, nil
		}
	}
	return region, nil
}

// AllocateWhole takes exactly so many bytes, a whole number of tiles, in one piece.
func (h *Harness) AllocateWhole(bytes int) (Region, error) {
	if err := h.allocateTally(); err != nil {
		return nil, err
	}
	at, err := cuda.Alloc(bytes)
	if err != nil {
		return nil, err
	}
	return Region{{at, bytes}}, nil
}

func (h *Harness) allocateTally() (err error) {
	if h.tally == 0 {
		h.tally, err = cuda.Alloc(binary.Size(kernels.Tally{}))
	}
	return err
}

// Start is the address of the first piece.
func (r Region) Start() cuda.Ptr {
	return r[0].at
}

// Slice is a part of the first piece, in whole tiles. It is not to be freed.
func (r Region) Slice(offset, bytes int) Region {
	return Region{{r[0].at.Add(offset), bytes}}
}

// Bytes is the size of all pieces.
func (r Region) Bytes() (total int) {
	for _, p := range r {
		total += p.bytes
	}
	return total
}

// Free releases the memory.
func (r Region) Free() (err error) {
	for _, p := range r {
		err = cmp.Or(err, p.at.Free())
	}
	return err
}

func (r Region) offsetOf(address cuda.Ptr) (offset int, ok bool) {
	for _, p := range r {
		if address >= p.at && address < p.at.Add(p.bytes) {
			return offset + int(address-p.at), true
		}
		offset += p.bytes
	}
	return 0, false
}
