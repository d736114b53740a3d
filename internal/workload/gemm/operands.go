package gemm

import (
	"math/rand/v2"

	"github.com/gpud/gpud/internal/driver/cuda"
)

// shape is that of a product of two operands, each of side vectors of depth elements.
type shape struct {
	side, depth int
}

func (s shape) operations() float64 {
	return 2 * float64(s.side) * float64(s.side) * float64(s.depth)
}

// period draws the length of the sequence that an operand repeats, since drawing every
// element would take the host far longer than the product takes the GPU. It has no
// factor in common with the depth, so each vector starts at a place of its own.
func (s shape) period(rng *rand.Rand) int {
	return (32+rng.IntN(32))*s.depth + 1
}

// integers is an operand of small whole numbers.
type integers struct {
	shape
	period int
	// values goes on past its period for one more vector.
	values []int8
}

func newIntegers(rng *rand.Rand, s shape, largest int) integers {
	m := integers{shape: s, period: s.period(rng)}
	for range m.period {
		m.values = append(m.values, int8(rng.IntN(2*largest+1)-largest))
	}
	m.values = append(m.values, m.values[:s.depth]...)
	return m
}

func (m integers) vector(i int) []int8 {
	return m.values[i*m.depth%m.period:][:m.depth]
}

func (m integers) upload(to cuda.Ptr, e element) error {
	return uploadRepeated(to, m.shape, e, e.encode(m.period, func(i int) float64 { return float64(m.values[i]) }))
}

func uploadRandom(to cuda.Ptr, s shape, e element, rng *rand.Rand) error {
	return uploadRepeated(to, s, e, e.encode(s.period(rng), func(int) float64 { return e.random(rng) }))
}

// uploadRepeated fills an operand with a sequence, which it sends once and then doubles on the GPU.
func uploadRepeated(to cuda.Ptr, s shape, e element, sequence []byte) error {
	bytes := s.side * s.depth * e.bytes
	done := min(len(sequence), bytes)
	if err := to.Upload(sequence[:done]); err != nil {
		return err
	}
	for ; done < bytes; done *= 2 {
		if err := to.Add(done).CopyFrom(to, min(done, bytes-done)); err != nil {
			return err
		}
	}
	return nil
}
