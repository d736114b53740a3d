package nvml

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpud/gpud/api"
)

func TestCallsInAnHourAtTheDefaultInterval(t *testing.T) {
	for name, c := range map[string]struct {
		pace        pace
		takes       time.Duration
		err         error
		least, most int
	}{
		"each sample":           {pace{}, 0, nil, 1800, 1800},
		"each half minute":      {halfMinutely, 0, nil, 120, 120},
		"a slow one":            {pace{}, 60 * time.Millisecond, nil, 120, 123},
		"one that cannot wait":  {howeverSlow, 2 * time.Millisecond, nil, 1800, 1800},
		"every other":           {everyOther, 2 * time.Millisecond, nil, 900, 900},
		"a mean with no start":  {everyOther, 0, errPending, 1800, 1800},
		"a very slow batch":     {halfMinutely, 60 * time.Millisecond, nil, 15, 18},
		"the InfoROM":           {hourly, 70 * time.Millisecond, nil, 1, 1},
		"an hourly one, failed": {hourly, 0, Error(nvml.ERROR_UNKNOWN), 60, 60},
		"unsupported":           {pace{}, 0, errUnsupported, 1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			read := pacedAt(c.pace, name, func(*Card) (int, error) {
				calls++
				time.Sleep(c.takes)
				return 0, c.err
			})
			s := NewSampler(&Card{}, api.Identity{})
			for range 1800 {
				s.samples++
				read(s)
				time.Sleep(2 * time.Second)
			}
			if calls < c.least || calls > c.most {
				t.Errorf("%s: %d calls", name, calls)
			}
		})
	}
}
