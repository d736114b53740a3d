package status

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gpud/gpud/api"
	"github.com/gpud/gpud/client"
	"github.com/gpud/gpud/internal/driver/nvml"
	"github.com/gpud/gpud/internal/host/awake"
	"github.com/gpud/gpud/internal/worker/pause"
)

// Live is a status with the latest sample of each card and MIG instance.
type Live struct {
	Status
	// PollInterval is the time between samples.
	PollInterval time.Duration
	// IsSettled is false while a local check lacks the second sample that rates need, or waits to learn whether a card hangs.
	IsSettled bool
}

// Watch publishes the node's state at each interval until ctx ends. It asks the daemon each time,
// and reads the cards itself only while none answers. Nobody may change what it publishes.
func (s Source) Watch(ctx context.Context, daemon *client.Client, interval time.Duration, publish func(Live)) {
	own := newLocalWatch(s, interval)
	defer own.stop()
	answers := make(chan Live, 1)
	var asking sync.WaitGroup
	defer asking.Wait()
	var answer *Live
	isAsking := false
	ask := func() {
		isAsking = true
		asking.Go(func() { answers <- s.askLive(ctx, daemon) })
	}

	ask()
	ticks := time.Tick(interval)
	pauseChecks := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if !isAsking {
				ask()
				continue
			}
		case latest := <-answers:
			answer = &latest
			isAsking = false
		case <-own.news:
		case <-pauseChecks:
			if !own.isRunning() || pause.Problem(ctx) == nil {
				continue
			}
		}
		switch paused := pause.Problem(ctx); {
		case answer == nil || ctx.Err() != nil:
		case answer.Origin == FromDaemon:
			own.stop()
			publish(*answer)
		default:
			if live, ok := own.next(ctx, answer.Status, paused); ok {
				publish(live)
			}
		}
	}
}

// Once returns the first settled state or, if ctx ends before that, the last one. It is not ok if there was none.
func (s Source) Once(ctx context.Context, daemon *client.Client) (last Live, ok bool) {
	const interval = 2 * nvml.ActivityInterval
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.Watch(ctx, daemon, interval, func(live Live) {
		last = live
		ok = true
		if live.IsSettled {
			stop()
		}
	})
	return last, ok
}

func (s Source) askLive(ctx context.Context, daemon *client.Client) Live {
	st := s.ask(ctx)
	if st.Origin != FromDaemon {
		return Live{Status: st}
	}
	ctx, cancel := awake.WithTimeout(ctx, AnswerLimit)
	defer cancel()
	// A daemon that has no GPU to show refuses, and its status says why.
	samples, err := daemon.Samples(ctx)
	if origin := OriginAfter(err); origin != FromDaemon {
		return Live{Status: Status{Origin: origin, DaemonErr: err}}
	}
	interval := time.Duration(samples.PollIntervalSeconds * float64(time.Second))
	st.Samples = samples.GPUs
	return Live{Status: st, PollInterval: interval, IsSettled: true}
}

// aged returns samples as the daemon would give them now.
func aged(samples []api.Sample) []api.Sample {
	samples = slices.Clone(samples)
	for i := range samples {
		if s := &samples[i]; !s.Time.IsZero() {
			s.AgeSeconds = time.Since(s.Time).Round(time.Millisecond).Seconds()
			s.Time = s.Time.UTC()
		}
	}
	return samples
}
