package status

import (
	"context"
	"slices"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/internal/sensor"
	"github.com/gpud/gpud/internal/worker/pause"
)

// FollowValues reads the values with these JSON keys at each interval, from the devices, and shows each round. It returns
// nil once ctx ends, and otherwise why the node cannot be read, or what show returned.
func FollowValues(ctx context.Context, interval time.Duration, keys []string, show func(Readings) error) error {
	watching, stop := context.WithCancel(ctx)
	latest := make(chan sensor.Readings, 1)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		sensor.WatchOnly(watching, interval, keys, func(r sensor.Readings) {
			select {
			case <-latest: // a slow reader of the output gets the newer one
			default:
			}
			latest <- r
		})
	}()
	defer func() {
		stop()
		<-ended
	}()

	var shown time.Time
	for pauses := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-pauses:
			if problem := pause.Problem(ctx); problem != nil {
				return problem
			}
		case r := <-latest:
			if r.Problem != nil {
				return r.Problem
			}
			if slices.ContainsFunc(r.Samples, func(s api.Sample) bool { return s.Problem == nil && !s.Time.After(shown) }) {
				continue // the round is not over
			}
			shown = newestOf(r.Samples)
			round := Readings{List: r.List, Samples: api.Samples{GPUs: r.Samples}}
			round.GPUs = slices.Clone(round.GPUs)
			excuseIfAllHung(round.GPUs)
			if err := show(round); err != nil {
				return err
			}
		}
	}
}

func newestOf(samples []api.Sample) (newest time.Time) {
	for _, s := range samples {
		if s.Problem == nil && s.Time.After(newest) {
			newest = s.Time
		}
	}
	return newest
}
