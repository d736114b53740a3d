package harness

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/driver/cuda"
	"github.com/gpud/gpud/internal/format"
	"github.com/gpud/gpud/kernels"
)

// Damage is what verifying found. The zero value is none.
type Damage struct {
	// What is empty if all was well.
	What  string
	Words []api.BadWord
}

// Write fills the region with a pattern, and returns the seconds that it took.
func (h *Harness) Write(region Region, pattern kernels.Pattern) (float64, error) {
	return h.pass(kernels.Write, region, pattern)
}

// Read makes a verifying or an inverting pass, after any injection that is pending.
func (h *Harness) Read(pass kernels.Pass, region Region, pattern kernels.Pattern) (Damage, float64, error) {
	var tally kernels.Tally
	raw := make([]byte, binary.Size(tally))
	if err := cmp.Or(h.InjectInto(region[0].at, region[0].bytes), h.tally.Fill(0, len(raw))); err != nil {
		return Damage{}, 0, err
	}
	seconds, err := h.pass(pass, region, pattern)
	if err != nil {
		return Damage{}, 0, err
	}
	if err := h.tally.Download(raw); err != nil {
		return Damage{}, 0, err
	}
	h.VerifiedOperations += float64(region.Bytes() / 8)
	_, err = binary.Decode(raw, binary.LittleEndian, &tally)
	return assess(tally, region, pattern), seconds, err
}

// ReadHost verifies host memory.
func ReadHost(data []byte, pattern kernels.Pattern) Damage {
	return assess(pattern.Verify(data), Region{{0, len(data)}}, pattern)
}

func (h *Harness) pass(pass kernels.Pass, region Region, pattern kernels.Pattern) (float64, error) {
	// A few milliseconds on the slowest card, so that a display does not stutter.
	const gentleSlice = 128 << 20
	var launches []*kernels.Launch
	for _, p := range region {
		for done := 0; done < p.bytes; {
			size := p.bytes - done
			if h.Gentle {
				size = min(size, gentleSlice)
			}
			launch := pass.Launch(h.GPU, p.at.Add(done), size, pattern, h.tally)
			launches = append(launches, &launch)
			pattern = pattern.From(size)
			done += size
		}
	}
	if pass == kernels.InvertDown {
		slices.Reverse(launches)
	}
	if err := h.Load(launches[0]); err != nil {
		return 0, err
	}
	return cuda.Timed(func() error {
		for _, launch := range launches {
			if err := h.Queue(launch); err != nil {
				return err
			}
		}
		return nil
	})
}

func assess(tally kernels.Tally, region Region, pattern kernels.Pattern) Damage {
	if tally == (kernels.Tally{Sum: pattern.Sum(region.Bytes())}) {
		return Damage{}
	}
	var d Damage
	for _, fault := range tally.Faults {
		offset, ok := region.offsetOf(fault.Address)
		if !ok || fault.Bits == 0 {
			continue
		}
		word := api.BadWord{OffsetBytes: uint64(offset)}
		for wrong := fault.Bits; wrong != 0; wrong &= wrong - 1 {
			word.Bits = append(word.Bits, bits.TrailingZeros64(wrong))
		}
		d.Words = append(d.Words, word)
	}
	if len(d.Words) == 0 {
		return Damage{What: "what was read back does not add up to what was written"}
	}
	slices.SortFunc(d.Words, func(a, b api.BadWord) int { return cmp.Compare(a.OffsetBytes, b.OffsetBytes) })
	first := d.Words[0]
	noun := "bits"
	if len(first.Bits) == 1 {
		noun = "bit"
	}
	d.What = fmt.Sprintf("%s, first at offset %#x, %s %s",
		format.Count(int(tally.BadWords), "wrong word"), first.OffsetBytes, noun, format.Ranges(first.Bits))
	return d
}
