package webpage

import (
	"slices"
	"testing"

	"github.com/gpud/gpud/api"
)

func TestACountThatWasNotReadIsNoZero(t *testing.T) {
	facts := readingFacts(&api.Sample{
		HardwareThermalSeconds: api.Some(7.0), UncorrectedECCErrors: api.Some[uint64](2), LifetimeCorrectedSRAMErrors: api.Some[uint64](3),
	})
	want := []fact{
		{Label: "Time throttled", Value: "7 s by heat"},
		{Label: "ECC errors", Value: "unavailable correctable, 2 uncorrectable since the driver loaded"},
		{Label: "SRAM errors", Value: "3 correctable, unavailable uncorrectable"},
	}
	if !slices.Equal(facts, want) {
		t.Errorf("got %v, want %v", facts, want)
	}
}
