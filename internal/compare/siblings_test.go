package compare

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

func TestACopyToTheHostIsHeldToItsSiblings(t *testing.T) {
	copying := func(rate float64) api.GPUReport {
		return api.GPUReport{Identity: api.Identity{Name: api.Some("A")}, SpeedsJudged: true, Checks: []api.Check{
			{Name: "pcie", Status: api.Pass, Measurements: map[string]float64{suite.ToHostRate: rate, suite.LinkRate: 63e9}},
		}}
	}
	for share, want := range map[float64]api.Status{0.82: api.Pass, 0.71: api.Pass, 0.69: api.Warn} {
		gpus := []api.GPUReport{copying(share * 50e9), copying(50e9), copying(50e9)}
		SiblingSpeeds(gpus)
		if got := gpus[0].Checks[0].Status; got != want {
			t.Errorf("at %.2f: %s", share, got)
		}
	}
}
