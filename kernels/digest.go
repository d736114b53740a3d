package kernels

import (
	"math"
	"math/bits"
)

// golden is an odd multiplier that spreads bits well.
const golden = 0x9e3779b1

// digest is the host's twin of Digest in per_sm.cuh.
type digest uint32

func newDigests(n int) []digest {
	digests := make([]digest, n)
	for i := range digests {
		digests[i] = 1
	}
	return digests
}

func (d *digest) add(x uint32) {
	*d = digest((bits.RotateLeft32(uint32(*d), 13) + x) * golden)
}

func (d *digest) add64(x uint64) {
	d.add(uint32(x))
	d.add(uint32(x >> 32))
}

func (d *digest) addFloat32(x float64) {
	if math.IsNaN(x) {
		d.add(math.MaxUint32)
	} else {
		d.add(math.Float32bits(float32(x)))
	}
}

func (d *digest) addFloat64(x float64) {
	if math.IsNaN(x) {
		d.add64(math.MaxUint64)
	} else {
		d.add64(math.Float64bits(x))
	}
}

// always is for a value that is the same on every GPU.
func always[T any](value T) func(GPU) T {
	return func(GPU) T { return value }
}

// noAnswer leaves every result to the agreement of the SMs.
var noAnswer = always(Exactly(NewArray(Int32, 0)))
