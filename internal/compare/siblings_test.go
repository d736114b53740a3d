package compare

import (
	"testing"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/suite"
)

func TestACopyIsHeldToItsSiblings(t *testing.T) {
	copying := func(key string, rate float64) api.GPUReport {
		return api.GPUReport{Identity: api.Identity{Name: api.Some("A")}, SpeedsJudged: true, Checks: []api.Check{
			{Name: "pcie", Status: api.Pass, Measurements: map[string]float64{key: rate, suite.LinkRate: 63e9}},
		}}
	}
	for key, shares := range map[string]map[float64]api.Status{
		suite.ToHostRate: {0.82: api.Pass, 0.71: api.Pass, 0.69: api.Warn},
		suite.ToGPURate:  {0.81: api.Pass, 0.76: api.Pass, 0.74: api.Warn},
	} {
		for share, want := range shares {
			gpus := []api.GPUReport{copying(key, share*50e9), copying(key, 50e9), copying(key, 50e9)}
			SiblingSpeeds(gpus)
			if got := gpus[0].Checks[0].Status; got != want {
				t.Errorf("%s at %.2f: %s", key, share, got)
			}
		}
	}
}
