package nvml

import (
	"testing"

	"github.com/gpud/gpud/internal/simtest"
)

func TestBitErrorRatesAreDecoded(t *testing.T) {
	for coded, want := range map[uint64]float64{0: 0, 0xfff: 0, 0x00c: 0, 0x10c: 1e-12, 0x309: 3e-9} {
		simtest.Equal(t, "the rate", bitErrorRateOf(coded), want)
	}
}
